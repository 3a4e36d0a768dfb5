# A thin front for CMake. `make` builds $(BUILD)/bin/halfmoon.
BUILD ?= build
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MAKEFLAGS += --no-print-directory

HALFMOON = $(BUILD)/bin/halfmoon
SANITIZED = $(BUILD)/sanitize
# Those that reach C. The specs that draw are left out, since cairo keeps caches to the end.
SANITIZED_SPECS = tests/engine tests/data tests/rules/clustering_spec.lua tests/report/density_spec.lua \
	tests/train/run_spec.lua tests/train/live_spec.lua tests/train/replay_spec.lua

# $(call compile,FOLDER,CMAKE_OPTIONS)
compile = cmake -S . -B $(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF $(2) \
	&& cmake --build $(1) -j $(JOBS)

.PHONY: all demo test test-release test-sanitize test-bundle lint format bench gpu-bundle clean
.NOTPARALLEL:

all:
	$(call compile,$(BUILD),-DHALFMOON_WERROR=OFF)

demo:
	@.ci/setup.sh run
	@$(MAKE) all
	$(HALFMOON) scripts/demo.lua

test:
	@.ci/setup.sh test $(BUILD)
	@$(MAKE) lint test-release test-sanitize test-bundle

test-release:
	$(call compile,$(BUILD),-DHALFMOON_WERROR=ON -DHALFMOON_TESTS=ON)
	cd $(BUILD) && ctest --output-on-failure
	$(HALFMOON) tests/run.lua
	HALFMOON_ISA=portable $(HALFMOON) tests/run.lua tests/engine
	HALFMOON_ISA=avx2 $(HALFMOON) tests/run.lua tests/engine
	HALFMOON_ISA=avx512 $(HALFMOON) tests/run.lua tests/engine

# Where it follows thread-local blocks, the leak checker misreads some of glibc's and crashes.
test-sanitize: export ASAN_OPTIONS = intercept_tls_get_addr=0
test-sanitize:
	$(call compile,$(SANITIZED),-DHALFMOON_SANITIZE=ON -DHALFMOON_TESTS=ON)
	cd $(SANITIZED) && ctest --output-on-failure
	$(SANITIZED)/bin/halfmoon tests/run.lua $(SANITIZED_SPECS)

test-bundle:
	tests/gpu/bundle.sh $(BUILD)
	tests/gpu/bare_root.sh $(BUILD)/gpu-bundle --only reduce,gin conformance training knn seeds

lint:
	@.ci/lint.sh check $(BUILD) $(JOBS)

format:
	@.ci/lint.sh format $(BUILD) $(JOBS)

bench: all
	HALFMOON=$(HALFMOON) $(PYTHON) tests/peer/race.py

gpu-bundle: all
	tests/gpu/bundle.sh $(BUILD)

clean:
	rm -rf $(BUILD)

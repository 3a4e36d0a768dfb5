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
TESTS = test-release test-sanitize lint test-emulated test-bundle

# $(call compile,FOLDER,CMAKE_OPTIONS)
compile = MAKEFLAGS= cmake -S . -B $(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF $(2) \
	&& MAKEFLAGS=--no-print-directory cmake --build $(1) -j $(JOBS)

.PHONY: all demo test build-release build-sanitize $(TESTS) format bench gpu-bundle clean

all:
	$(call compile,$(BUILD),-DHALFMOON_WERROR=OFF)

demo:
	@.ci/setup.sh run
	@$(MAKE) all
	$(HALFMOON) scripts/demo.lua

# The parts run side by side, since most specs use one core. Each prints its output when it ends.
test:
	@.ci/setup.sh test $(BUILD)
	@$(MAKE) -k -j 3 --output-sync=target $(TESTS)

# The specs are written for the CPU. A real GPU is checked by the bundle's gpu-check.
$(TESTS): export CUDA_VISIBLE_DEVICES =
# Where it follows thread-local blocks, the leak checker misreads some of glibc's and crashes.
test-sanitize test-emulated: export ASAN_OPTIONS = intercept_tls_get_addr=0

build-release:
	$(call compile,$(BUILD),-DHALFMOON_WERROR=ON -DHALFMOON_TESTS=ON)
	@[ -e $(BUILD)/lib/libhalfmoon-cuda.so ] || echo "Skipped compiling the CUDA backend: it needs nvcc and cuDNN."

build-sanitize:
	$(call compile,$(SANITIZED),-DHALFMOON_SANITIZE=ON -DHALFMOON_TESTS=ON -DHALFMOON_EMULATION=ON)

test-release: build-release
	cd $(BUILD) && ctest --output-on-failure
	$(HALFMOON) tests/run.lua
	HALFMOON_ISA=portable $(HALFMOON) tests/run.lua tests/engine
	HALFMOON_ISA=avx2 $(HALFMOON) tests/run.lua tests/engine
	HALFMOON_ISA=avx512 $(HALFMOON) tests/run.lua tests/engine

test-sanitize: build-sanitize
	cd $(SANITIZED) && ctest --output-on-failure
	$(SANITIZED)/bin/halfmoon tests/run.lua $(SANITIZED_SPECS)

test-emulated: export HALFMOON_CUDA_MODULE = $(abspath $(SANITIZED))/tests/emulation/libemulated.so
test-emulated: build-sanitize
	$(SANITIZED)/bin/halfmoon tests/run.lua '--filter-out=^on cpu' tests/engine/conformance_spec.lua tests/gpu

test-bundle: build-release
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

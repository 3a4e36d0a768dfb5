#!/bin/sh
# lint.sh check|format BUILD JOBS. `check` runs every linter, and then names those that failed.
set -eu
mkdir -p "$2/lint"
work=$(cd "$2/lint" && pwd)
jobs=$3
PATH=$work/../tools/bin:$PATH
FOLDERS='core bindings scripts datasets tests docs'
failed=

c_files() { find $FOLDERS -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp'; }

# Whether a linter from conda-forge is there.
optional() {
  command -v "$1" >/dev/null && return 0
  echo "Skipped $1: it is not installed (\`make test\` installs it if micromamba is present)."
  return 1
}

check() {
  echo "== $1"
  name=$1
  shift
  "$@" || failed="$failed $name"
}

# The kernels are compiled four times; the least and the greatest instruction set reach all their code.
# The CUDA sources are read as the emulation compiles them.
tidy() {
  mkdir -p "$work/tidy"
  awk '/^[{]/ { entry = "" } { entry = entry $0 "\n" }
       /^[}]/ && entry !~ /HM_ISA=avx(2|512) / { sub(/,\n$/, "", entry); all = all comma entry; comma = "," }
       END { print "[" all "]" }' "$work/compile_commands.json" >"$work/tidy/compile_commands.json"
  status=0
  c_files | grep -E '[.](c|cu|cpp)$' | xargs -n 4 -P "$jobs" clang-tidy --quiet -p "$work/tidy" \
    >"$work/tidy/log" 2>&1 || status=1
  grep -v 'warnings\? generated' "$work/tidy/log" || true
  return $status
}

# The package is laid out in share/ by links, which the server does not follow.
check_types() {
  rm -rf "$work/package"
  cp -RL "$work/share" "$work/package" || return 1
  rm -r "$work/package/halfmoon/docs"
  lua-language-server --check "$work/package" --checklevel Warning --configpath "$PWD/.luarc.json" \
    --logpath "$work/server" --metapath "$work/server/meta"
}

if [ "$1" = format ]; then
  clang-format -i $(c_files)
  if optional stylua; then stylua $FOLDERS; fi
  exit 0
fi

cmake -S . -B "$work" -DHALFMOON_TESTS=ON -DHALFMOON_CUDA=OFF -DHALFMOON_EMULATION=ON >/dev/null
check clang-format clang-format --dry-run --Werror $(c_files)
check luacheck luacheck --quiet $FOLDERS
if optional stylua; then check stylua stylua --check $FOLDERS; fi
if optional lua-language-server; then check lua-language-server check_types; fi
check clang-tidy tidy
[ -z "$failed" ] || { echo "Failed:$failed" >&2 && exit 1; }

#!/bin/sh
# The bundle's `halfmoon`. It unpacks the libraries into the user's cache, and writes nothing here.
set -eu
bundle=$(dirname "$(readlink -f "$0")")
packed=$(echo "$bundle"/libraries-*.tar.xz)
libraries=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/halfmoon/$(basename "$packed" .tar.xz)
if [ ! -d "$libraries" ]; then
  mkdir -p "$libraries.$$"
  LD_LIBRARY_PATH=$bundle/xz PATH=$bundle/xz:$PATH tar -xJf "$packed" -C "$libraries.$$"
  mv -T "$libraries.$$" "$libraries" 2>/dev/null || rm -r "$libraries.$$" # another process was first
fi

# CUDA's libraries: those on the user's path, then those that came with PyTorch, then the toolkit's.
export HALFMOON_SYSTEM_PATH="${HALFMOON_SYSTEM_PATH-${LD_LIBRARY_PATH:-}}"
path=$libraries:$bundle/lib${HALFMOON_SYSTEM_PATH:+:$HALFMOON_SYSTEM_PATH}
for package in $("${PYTHON:-python3}" -c 'import nvidia; print(*nvidia.__path__)' 2>/dev/null); do
  for folder in "$package"/*/lib; do path=$path:$folder; done
done
export LD_LIBRARY_PATH="$path:/usr/local/cuda/lib64"
export LUA_PATH="./?.lua;$bundle/lua/?.lua;$bundle/lua/?/init.lua" LUA_CPATH="$bundle/lua/?.so"
exec "$bundle/bin/halfmoon" "$@"

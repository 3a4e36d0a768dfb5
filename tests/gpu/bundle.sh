#!/bin/sh
# bundle.sh BUILD: makes BUILD/gpu-bundle, a folder that runs halfmoon and its specs wherever there is
# a glibc as new as this machine's. The driver and CUDA's libraries are the target's own.
set -eu
build=$(cd "$1" && pwd)
bundle=$build/gpu-bundle
LUA_MODULES='argparse busted cliargs lfs luassert mediator pl say system term'
LEFT_OUT='/(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|(cuda|cublas|cudnn|nv)[a-zA-Z_-]*)\.so.*)$'
MOST_MIB=48

rm -rf "$bundle"
mkdir -p "$bundle/bin" "$bundle/lib" "$bundle/lua"
cp "$build/bin/halfmoon" "$bundle/bin"
cp "$build"/lib/*.so "$bundle/lib"
strip --strip-debug "$bundle"/bin/* "$bundle"/lib/*
cp -RL "$build/share" tests docs README.md LICENSE "$bundle"
rm -r "$bundle/tests/emulation"
cp tests/gpu/launcher.sh "$bundle/halfmoon"
cp tests/gpu/gpu-check.sh "$bundle/gpu-check"

for folder in $(luajit -e 'print(((package.path .. ";" .. package.cpath):gsub("%?[^;]*;?", " ")))'); do
  for module in $LUA_MODULES; do
    for found in "$folder$module" "$folder$module.lua" "$folder$module.so"; do
      [ "$folder" = ./ ] || [ ! -e "$found" ] || cp -RL "$found" "$bundle/lua"
    done
  done
done

# The other libraries are packed, since oneDNN and ICU alone come to 70 MiB.
cairo=$(cc -print-file-name=libcairo.so.2)
libraries=$({ echo "$cairo" && ldd "$cairo" "$bundle"/bin/* "$bundle"/lib/* | awk '$3 ~ /^\// { print $3 }'; } |
  grep -Ev "$LEFT_OUT|/libhalfmoon" | sort -u)
name=libraries-$(cat $libraries | cksum | tr ' ' -).tar.xz
if [ ! -e "$build/$name" ]; then
  XZ_OPT='-2 -T0' tar -cJhf "$build/$name.part" --transform 's|.*/||' -P $libraries
  mv "$build/$name.part" "$build/$name"
fi
cp "$build/$name" "$bundle"
mkdir "$bundle/xz"
cp "$(command -v xz)" $(ldd "$(command -v xz)" | awk '/liblzma/ { print $3 }') "$bundle/xz"

size=$(du -sm "$bundle" | cut -f 1)
echo "$bundle: $size MiB"
[ -e "$bundle/lib/libhalfmoon-cuda.so" ] || echo "It has no CUDA backend, since this build has none." >&2
[ "$size" -lt $MOST_MIB ] || { echo "That is over the limit of $MOST_MIB MiB." >&2 && exit 1; }

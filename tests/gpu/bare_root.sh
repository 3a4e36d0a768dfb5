#!/bin/sh
# bare_root.sh BUNDLE [GPU_CHECK_ARGUMENT...]: runs a bundle's gpu-check on the CPU, in a root that has
# only a shell, a few of its tools and glibc, and no network.
set -eu
bundle=$1
shift
if ! unshare -rmn true 2>/dev/null; then
  echo "Skipped the bundle in a bare root: unshare is not permitted here."
  exit 0
fi
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir "$root/bin" "$root/proc" "$root/dev" "$root/tmp"
for tool in sh basename dirname env mkdir mktemp mv readlink rm tar timeout; do
  cp "$(command -v $tool)" "$root/bin"
done
glibc=$(dirname "$(ldd /bin/sh | awk '/libc\.so/ { print $3 }')")
cp -L --parents $(ldd "$root"/bin/* | grep -o '[[:space:]]/[^ :]*' | sort -u) \
  "$glibc/libm.so.6" "$glibc/libmvec.so.1" "$root"
cp -R "$bundle" "$root/moved"
touch "$root/dev/null"
unshare -rmn sh -c 'mount --rbind /proc "$0/proc" && mount --bind /dev/null "$0/dev/null" &&
  exec env -i PATH=/bin "$(PATH=$PATH:/usr/sbin command -v chroot)" "$0" /moved/gpu-check --device cpu --small "$@"' \
  "$root" "$@"

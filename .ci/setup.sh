#!/bin/sh
# Installs what is missing on Debian and Ubuntu, and names it on other systems.
#   setup.sh run          what building and running halfmoon needs
#   setup.sh test BUILD   also the test tools and linters; conda-forge's go in BUILD/tools
set -eu

# Each line has a Debian package, and a way to find its like on any system.
FOR_RUN='
gcc               program cc
libc6-dev         header  stdio.h
cmake             program cmake
pkg-config        program pkg-config
luajit            program luajit
libluajit-5.1-dev library luajit
libedit-dev       library libedit
zlib1g-dev        library zlib
libssl-dev        library libcrypto
libjansson-dev    library jansson
libarchive-dev    library libarchive
libpng-dev        library libpng
libjpeg-dev       library libjpeg
libsndfile1-dev   library sndfile
libsoxr-dev       library soxr
libkissfft-dev    library kissfft-float
libdnnl-dev       header  dnnl.h
libutf8proc-dev   library libutf8proc
libcsv-dev        header  csv.h
librandom123-dev  header  Random123/philox.h
libcurl4          shared  libcurl.so.4
libcairo2         shared  libcairo.so.2
fonts-dejavu-core font    DejaVu
lua-argparse      module  argparse'
FOR_TEST='
g++               program c++
libcmocka-dev     library cmocka
lua-busted        module  busted.runner
lua-socket        module  socket
lua-check         program luacheck
tmux              program tmux
gzip              program gzip
xz-utils          program xz
zip               program zip
clang-format      program clang-format
clang-tidy        program clang-tidy
libomp-dev        clang   omp.h'

has_program() { command -v "$1"; }
has_library() { pkg-config --exists "$1"; }
has_header() { echo "#include <$1>" | cc -E -; }
has_clang() { echo "#include <$1>" | clang -E -; }
has_module() { luajit -e "assert(package.searchpath('$1', package.path))"; }
has_shared() { luajit -e "require('ffi').load('$1')"; }
has_font() { fc-list | grep "$1"; }
has_package() { dpkg-query -W -f '${Status}' "$1" | grep 'ok installed'; }

missing() {
  echo "$1" | while read -r package kind name; do
    [ -z "$package" ] || { has_package "$package" || "has_$kind" "$name"; } >/dev/null 2>&1 ||
      printf ' %s' "$package"
  done
}

install_packages() {
  [ -n "$1" ] || return 0
  if ! has_program apt-get >/dev/null; then
    echo "Missing, by their Debian names:$1" >&2
    echo "Install your system's equivalents and try again." >&2
    exit 1
  fi
  as_root=
  [ "$(id -u)" = 0 ] || as_root=sudo
  if [ -n "$as_root" ] && ! has_program sudo >/dev/null; then
    echo "Packages are missing and there is no sudo. As root, run: apt-get install$1" >&2
    exit 1
  fi
  echo "Installing with ${as_root:+sudo }apt-get:$1"
  # One unreachable source fails the update, though the others may have all that is needed.
  $as_root apt-get update -qq || true
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $1
}

install_lua_linters() {
  [ -x "$1/bin/stylua" ] && [ -x "$1/bin/lua-language-server" ] && return 0
  has_program micromamba >/dev/null || return 0
  echo "Installing from conda-forge into $1: stylua lua-language-server"
  micromamba create -y -q -p "$1" -c conda-forge 'stylua=2.5' 'lua-language-server=3.17'
}

if [ "$1" = test ]; then
  install_packages "$(missing "$FOR_RUN$FOR_TEST")"
  mkdir -p "$2"
  install_lua_linters "$(cd "$2" && pwd)/tools"
else
  install_packages "$(missing "$FOR_RUN")"
fi

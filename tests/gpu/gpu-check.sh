#!/bin/sh
# The bundle's `gpu-check`; tests/gpu/check.lua does the work.
set -eu
caller=$PWD
cd "$(dirname "$(readlink -f "$0")")"
exec ./halfmoon tests/gpu/check.lua --from "$caller" "$@"

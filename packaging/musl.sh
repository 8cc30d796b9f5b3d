#!/usr/bin/env bash
# musl.sh FOLDER [CMAKE ARGUMENTS]: builds the shim for musl there, with Debian's musl-gcc.
set -euo pipefail

folder=$1
headers=$folder/headers
multiarch=$(gcc -print-multiarch)

# Debian's headers are linked into a folder, so that the compiler sees them and none of glibc's.
mkdir -p "$headers"
ln -sf -t "$headers" /usr/include/{uv.h,uv,Zydis,Zycore,linux,asm-generic} "/usr/include/$multiarch"/{asm,libunwind*.h}
[[ -f $folder/build.ninja ]] ||
  cmake -S "$(dirname "$0")/.." -B "$folder" -G Ninja --no-warn-unused-cli -DUVSCOPE_SHIM_ONLY=ON \
    -DCMAKE_C_COMPILER=musl-gcc -DCMAKE_C_FLAGS="-isystem \"$headers\"" -DLIBUV_INCLUDE_DIR="$headers" \
    -DZYDIS_INCLUDE_DIR="$headers" -DZYDIS_LIBRARY="/usr/lib/$multiarch/libZydis.so" \
    -DUVSCOPE_LIBUNWIND_INCLUDE_DIR="$headers" "${@:2}" >/dev/null
cmake --build "$folder"

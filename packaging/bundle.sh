#!/usr/bin/env bash
# bundle.sh PREFIX WORK: makes an installation run on any Linux, by copying in what it needs. WORK is
# a folder for what it compiles.
# shellcheck disable=SC2086 # the system's library paths have no spaces
# shellcheck source=packaging/libraries.sh
source "$(dirname "$0")/libraries.sh"

for tool in patchelf musl-gcc; do
  command -v $tool >/dev/null || die "$tool is missing; ./dev package installs it"
done
sources=$(realpath "$(dirname "$0")/..")
work=$2
cd "$1"
shim=lib/libuvscope.so

# These enter other people's processes. Each gets a private soname, since the loader gives whoever
# asks for a soname the library that already has it.
bundle_for_shim() {
  local loaded libraries path renames=() copy
  loaded=$(loaded_by_shim $shim)
  libraries="$loaded $(linked_by $loaded)"
  for path in $libraries; do
    renames+=(--replace-needed "${path##*/}" "$private_prefix${path##*/}")
  done
  copy_licenses lib/uvscope/licenses $libraries
  for path in $libraries; do
    copy=lib/uvscope/$private_prefix${path##*/}
    cp "$path" "$copy"
    node "$sources/packaging/loosen.js" "$copy"
    patchelf "${renames[@]}" "$copy"
    patchelf --set-soname "${copy##*/}" "$copy"
    patchelf --set-rpath "\$ORIGIN" "$copy"
  done
  patchelf --set-rpath "\$ORIGIN/uvscope" $shim
}

# The same libraries serve, but for the name of glibc's loader, which musl would look for.
bundle_for_musl() {
  local copy
  "$sources/packaging/musl.sh" "$work" >/dev/null
  install -Dm644 -t lib/musl "$work/lib/libuvscope.so"
  mkdir lib/musl/uvscope
  cp -r lib/uvscope/{licenses,*.so*} lib/musl/uvscope/
  for copy in lib/musl/uvscope/*.so*; do
    patchelf --remove-needed "${loader##*/}" "$copy"
  done
}

# These are plain copies: unlike a RUNPATH, the command's RPATH also serves what they link and load.
# LTTng-UST is left to the system, since it has to match the daemon there.
bundle_for_command() {
  local file own=(bin/*) plugins=() libraries
  for file in lib/*.so; do
    [[ $file == "$shim" || $file == *-lttng.so ]] || own+=("$file")
  done
  plugins=("$(pkg-config --variable=libdir babeltrace2)"/babeltrace2/plugins/babeltrace-plugin-{ctf,utils}.so)
  plugins+=("$(loaded_by_command)")
  libraries="${plugins[*]} $(linked_by "${own[@]}" "${plugins[@]}")"
  copy_licenses libexec/uvscope/licenses $libraries
  cp $libraries libexec/uvscope/
  patchelf --force-rpath --set-rpath "\$ORIGIN/../libexec/uvscope:\$ORIGIN/../lib/uvscope" bin/*
}

# The newest version of glibc that any of the files asks for.
glibc_for() {
  objdump -p "$@" | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p; s/.* GLIBC_ABI_DT_RELR$/2.36/p' | sort -V | tail -1
}

compile_static() {
  musl-gcc -static -Os -s -D_GNU_SOURCE -I"$sources/tools" "$@"
}

# The command and its libraries need the glibc that built them, so that comes too. The loader gets
# the command's name, which is what ps then shows.
bundle_glibc() {
  local libraries version
  libraries=$(paths_of lib{c,m}.so.6 lib{dl,resolv}.so.2 libpthread.so.0 librt.so.1)
  version=$(getconf GNU_LIBC_VERSION)
  mkdir command glibc
  cp $libraries glibc/
  cp "$loader" glibc/uvscope
  copy_licenses glibc/licenses $libraries
  mv bin/uvscope command/
  compile_static "$sources/packaging/launcher.c" -DSYSTEM_LOADER="\"$loader\"" \
    -DGLIBC_MINOR="$(cut -d. -f2 <<<"$version")" -o bin/uvscope
  compile_static "$sources"/tools/launch/signal_{notes,witness}.c -o lib/uvscope/signal-witness
  copy_licenses libexec/uvscope/licenses /usr/lib/*-linux-musl/libc.a
}

loader=$(patchelf --print-interpreter bin/uvscope)
bundle_for_shim
bundle_for_musl
bundle_for_command
bundle_glibc
glibc_for $shim lib/uvscope/*.so* >lib/uvscope/oldest-glibc

#!/usr/bin/env bash
# bundle.sh PREFIX: copies into an installation all the libraries that it needs but the C library.
# shellcheck disable=SC2086 # the system's library paths have no spaces
# shellcheck source=packaging/libraries.sh
source "$(dirname "$0")/libraries.sh"

command -v patchelf >/dev/null || die "patchelf is missing; ./dev package installs it"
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
    patchelf "${renames[@]}" "$copy"
    patchelf --set-soname "${copy##*/}" "$copy"
    patchelf --set-rpath "\$ORIGIN" "$copy"
  done
  patchelf --set-rpath "\$ORIGIN/uvscope" $shim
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

bundle_for_shim
bundle_for_command
glibc_for $shim lib/uvscope/*.so* >lib/uvscope/oldest-glibc
glibc_for bin/* lib/*.so {lib,libexec}/uvscope/*.so* >libexec/uvscope/oldest-glibc

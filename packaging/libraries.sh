# shellcheck shell=bash
# Finds libraries, their Debian packages and their licences on the system that builds the packages.
set -euo pipefail
shopt -s inherit_errexit nullglob
umask 022
export LC_ALL=C

private_prefix=uvscope- # as in tracepoints/private_library.h

die() {
  echo "packaging: $*" >&2
  exit 1
}

command -v dpkg-query >/dev/null || die "packages are built on Debian or Ubuntu; use cmake --install"

paths_of() {
  local soname path
  for soname; do
    path=$(/sbin/ldconfig -p | awk -v name="$soname" '$1 == name && !seen++ { print $NF }')
    echo "${path:?$soname is not installed}"
  done
}

# The paths of the libraries that the shim loads by name.
loaded_by_shim() {
  # shellcheck disable=SC2046 # a soname has no spaces
  paths_of $(strings "$1" | sed -n "s/.*$private_prefix\(lib.*\.so[.0-9]*\)$/\1/p" | sort -u)
}

# The same for the command, as in tools/symbols/demangler_cpp.c.
loaded_by_command() {
  paths_of libstdc++.so.6
}

# The paths of all that the files link, directly or not, except the C library.
linked_by() {
  local listing
  (($#)) || return 0
  listing=$(env -u LD_LIBRARY_PATH -u LD_PRELOAD ldd "$@")
  [[ $listing != *"not found"* ]] || die "a library is missing: $(grep "not found" <<<"$listing")"
  awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|pthread|rt|resolv)\.so/ { print $3 }' <<<"$listing" | sort -u
}

# The packages that own the files. dpkg may know /usr/lib/X as /lib/X, or the reverse.
packages_of() {
  local path patterns=()
  (($#)) || return 0
  for path; do
    patterns+=("*/lib/${path#*/lib/}")
  done
  dpkg-query --search "${patterns[@]}" | cut -d: -f1 | sort -u
}

# Copies into FOLDER the copyright files of the packages that own the files, with the licence texts
# that those refer to, and says where the source of each is.
copy_licenses() {
  local folder=$1 packages package text
  packages=$(packages_of "${@:2}")
  mkdir -p "$folder"
  for package in $packages; do
    cp "/usr/share/doc/$package/copyright" "$folder/$package.txt"
    dpkg-query --show -f '${Package}: apt-get source ${source:Package}=${source:Version}\n' \
      "$package:$(dpkg --print-architecture)" >>"$folder/SOURCES.txt"
    for text in /usr/share/common-licenses/*; do
      if grep -qE "$text([^-.0-9]|\.?$|\. )" "$folder/$package.txt"; then
        cp "$text" "$folder/"
      fi
    done
  done
}

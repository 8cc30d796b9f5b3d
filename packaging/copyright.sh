#!/usr/bin/env bash
# copyright.sh PREFIX FILE...: writes an installation's copyright file, and adds the licences of what
# is compiled into it. Each FILE is a vendored LICENSE.
# shellcheck source=packaging/libraries.sh
source "$(dirname "$0")/libraries.sh"

folder=$1/share/doc/uvscope
mkdir -p "$folder/licenses"
cp "$(dirname "$0")/copyright" "$folder/"
for file in "${@:2}"; do
  cp "$file" "$folder/licenses/$(basename "$(dirname "$file")").txt"
done

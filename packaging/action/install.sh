#!/usr/bin/env bash
# A step of action.yml: builds the action's own checkout, and puts it on the PATH of later steps.
cd "$(dirname "$0")/../.." || exit
source scripts/common.sh

prefix=$RUNNER_TEMP/uvscope-installed
folder=${UVSCOPE_BUILD:-$RUNNER_TEMP/uvscope-build}
if [[ ! -x $prefix/bin/uvscope ]]; then
  need_lists build
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING >/dev/null
  cmake --build "$folder" | tail -n 20
  cmake --install "$folder" --prefix "$prefix" >/dev/null
fi
echo "$prefix/bin" >>"$GITHUB_PATH"

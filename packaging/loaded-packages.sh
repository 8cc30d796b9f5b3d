#!/usr/bin/env bash
# loaded-packages.sh SHIM: the packages of what is loaded by name, as a Depends field.
# shellcheck source=packaging/libraries.sh
source "$(dirname "$0")/libraries.sh"

loaded=$(loaded_by_shim "$1" && loaded_by_command)
# shellcheck disable=SC2086 # the system's library paths have no spaces
packages_of $loaded | paste -sd, | sed 's/,/, /g'

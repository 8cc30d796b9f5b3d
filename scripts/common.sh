# shellcheck shell=bash
# Shared by the verbs of ./dev, which run from the project's root.
set -euo pipefail

# Downloads that are not Debian packages. They are large, so checkouts share them.
cache=${UVSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/uvscope}

# Installs those of the Debian packages that are missing.
need_packages() {
  local missing=() package
  if ! command -v apt-get >/dev/null; then
    echo "dev: this is not Debian or Ubuntu; install the equivalents of: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  echo "dev: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the packages named in scripts/packages/*.txt, for each list given.
need_lists() {
  local list packages=()
  for list; do
    # shellcheck disable=SC2086 # a list's name may be a pattern
    mapfile -t -O "${#packages[@]}" packages < <(sed -e 's/ *#.*//' -e '/^$/d' scripts/packages/$list.txt)
  done
  command -v node >/dev/null || packages+=(nodejs)
  need_packages "${packages[@]}"
}

need_npm_tools() {
  command -v npm >/dev/null || need_packages npm
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent --ignore-scripts
}

# Installs the packages of a folder in tests/apps/.
need_npm_packages() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] || npm ci --silent --prefix "$1"
}

# Makes the conda-forge environment $cache/NAME from the packages given. Fails with no micromamba.
need_conda() {
  local name=$1
  shift
  [[ -f $cache/$name/.complete ]] && return
  command -v micromamba >/dev/null || return 1
  echo "dev: installing $* from conda-forge" >&2
  micromamba create -q -y -p "$cache/$name" --override-channels -c conda-forge "$@" >/dev/null &&
    touch "$cache/$name/.complete"
}

# Prints the path of a Node that has a shared libuv, or nothing if there is none to be had.
shared_node() {
  if need_conda node nodejs=26; then
    echo "$cache/node/bin/node"
  fi
}

# Configures and builds a preset, with any further arguments for CMake.
build() {
  local preset=$1
  shift
  cmake --preset "$preset" --log-level=WARNING "$@" >/dev/null
  cmake --build --preset "$preset"
}

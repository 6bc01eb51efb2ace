#!/usr/bin/env bash
# Prints the folder of the conda-forge environment that FILE describes, creating it if need be.
#
#   environment.sh FILE
set -euo pipefail
mapfile -t packages < <(sed -n '/^dependencies:/,$s/^ *- *//p' "$1")

# Named after its packages, so that a changed pin gets a new environment.
cache=${PLUME_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/plume}
mkdir -p "$cache"
prefix=$(readlink -f "$cache")/env-$(printf '%s\n' "${packages[@]}" | sha256sum | cut -c1-12)

create() {
  local tool installer=$prefix.installer
  if tool=$(command -v micromamba || command -v mamba || command -v conda); then
    "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "${packages[@]}"
  else
    python3 -m pip install --quiet --upgrade --target "$installer" py-rattler==0.30.0
    PYTHONPATH=$installer python3 "$(dirname "$0")/install_packages.py" "$prefix" "${packages[@]}"
    rm -rf "$installer"
  fi
}

if [[ ! -e $prefix/.complete ]]; then
  exec 9>"$prefix.lock"
  flock 9
  if [[ ! -e $prefix/.complete ]]; then
    echo "Installing the packages of $(basename "$1") into $prefix" >&2
    rm -rf "$prefix"
    create </dev/null >&2
    touch "$prefix/.complete"
  fi
fi
echo "$prefix"

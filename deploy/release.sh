#!/usr/bin/env bash
# Packs programs with the libraries that they take from the conda environment.
#
#   release.sh PATCHELF ARCHIVE LICENSE PROGRAM...
set -euo pipefail
patchelf=$1 archive=$2 license=$3
shift 3
prefix=$(dirname "$(dirname "$(readlink -f "$patchelf")")")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage"/plume/{bin,lib}
cp "$license" "$stage/plume"

for program in "$@"; do
  install -m 755 "$program" "$stage/plume/bin"
  # The loader fills in $ORIGIN. An RPATH, unlike a RUNPATH, holds for the libraries' own needs too.
  # shellcheck disable=SC2016
  "$patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$stage/plume/bin/$(basename "$program")"
  ldd "$program" | while read -r name _ path _; do
    if [[ $path == "$prefix"/* ]]; then install -m 644 "$path" "$stage/plume/lib/$name"; fi
  done
done
tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$archive" plume

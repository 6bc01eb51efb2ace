#!/usr/bin/env bash
# Packs programs with the libraries and the font that they take from the conda environment.
#
#   release.sh PATCHELF ARCHIVE LICENSE PROGRAM...
set -euo pipefail
patchelf=$1 archive=$2 license=$3
shift 3
prefix=$(dirname "$(dirname "$(readlink -f "$patchelf")")")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage"/plume/{bin,licenses}
cp "$license" "$stage/plume"
files=(fonts/DejaVuSans.ttf)

for program in "$@"; do
  install -m 755 "$program" "$stage/plume/bin"
  # The loader fills in $ORIGIN. An RPATH, unlike a RUNPATH, holds for the libraries' own needs too.
  # shellcheck disable=SC2016
  "$patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$stage/plume/bin/$(basename "$program")"
  while read -r name _ path _; do
    if [[ $path == "$prefix"/* ]]; then files+=("lib/$name"); fi
  done < <(ldd "$program")
done
for file in "${files[@]}"; do install -D -m 644 "$prefix/$file" "$stage/plume/$file"; done
# ICU's tables would be a third of the archive. Only curl's cookies use them, which are never on.
for tables in "$stage"/plume/lib/libicudata.so.*; do
  echo "const char icudt${tables##*.}_dat[64];" | "$prefix/bin/gcc" -x c -shared -o "$tables" -
done
"$prefix/bin/strip" --strip-unneeded "$stage"/plume/lib/*

# Conda keeps a record of each package, and its licence texts where it unpacked it.
field() { grep -o -m 1 "\"$1\": *\"[^\"]*" "$2" | sed 's/.*"//'; }
texts_of() { echo "$(field extracted_package_dir "$1")/info/licenses"; }
records=$prefix/conda-meta
# Headers alone, which are compiled in.
compiled=("$records"/{cli11,eigen,highfive,indicators,nlohmann_json,cpp-httplib,nanobind}-[0-9]*.json)
# shellcheck disable=SC2062 # The patterns come from standard input.
mapfile -t shipped < <(printf '"%s"\n' "${files[@]}" | grep -lFf - "$records"/*.json)

for record in "${compiled[@]}" "${shipped[@]}"; do
  package=$(basename "$record" .json)
  printf '%s\t%s\n' "$package" "$(field license "$record")" >>"$stage/plume/licenses/packages.tsv"
  # Some packages leave their texts to a sibling. Any other that has none fails the release.
  case $package in
    libfreetype*) texts=("$(texts_of "$records"/freetype-[0-9]*.json)/docs/FTL.TXT") ;;
    libgcc-* | libstdcxx-* | libgomp-*)
      texts=("$prefix/share/licenses/gcc-libs/RUNTIME.LIBRARY.EXCEPTION"
        "$(texts_of "$records"/binutils-[0-9]*.json)/COPYING3")
      ;;
    nanobind-*)
      texts=("$(texts_of "$record")"/*
        "$prefix"/lib/python3.14/site-packages/nanobind/ext/robin_map/include/tsl/robin_map.h)
      ;;
    *) texts=("$(texts_of "$record")"/*) ;;
  esac
  mkdir "$stage/plume/licenses/$package"
  cp -rL "${texts[@]}" "$stage/plume/licenses/$package"
done
tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$archive" plume

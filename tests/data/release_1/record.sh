#!/usr/bin/env bash
# Wrote this folder's files with the first release, 04df83d. They are never written again: a later
# format gets a folder of its own.
#
#   record.sh PLUME CHECKOUT, with that release's program and source, and buf on the path
set -euo pipefail
plume=$1 checkout=$2
cd "$(dirname "$0")"
tiny=(--model ../tiny)

buf build "$checkout/proto" --exclude-source-info -o api.binpb
for command in $("$plume" --help | sed -n '/^SUBCOMMANDS/,$s/^  \([a-z-]\+\) .*/\1/p'); do
  "$plume" "$command" --help | grep -oP '^ +(-\w, +)?\K--[\w-]+' | sed "s/^/$command /"
done >flags.txt

"$plume" embed proteins.fasta "${tiny[@]}" -o embeddings.h5
"$plume" embed proteins.fasta "${tiny[@]}" -o matrix.h5 --matrix --layers 1,-1
"$plume" embed proteins.fasta "${tiny[@]}" -o matrix.npz --matrix
"$plume" contacts proteins.fasta "${tiny[@]}" -o contacts.npz

"$plume" fit-labels labels.csv "${tiny[@]}" -o label_head --cache labels.cache --epochs 3
"$plume" annotate proteins.fasta "${tiny[@]}" --head label_head --top 2 -o annotations.tsv
"$plume" fit-contacts hairpin.pdb "${tiny[@]}" -o contact_head --l1 0.001
"$plume" contacts proteins.fasta "${tiny[@]}" --head contact_head -o fitted_contacts.h5

# A journal with all three records, from a job that then fails to draw the last one.
mkdir -p maps/third.png
"$plume" contacts proteins.fasta "${tiny[@]}" -o resumed.npz --png maps || true
rm -r maps

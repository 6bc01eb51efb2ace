#!/usr/bin/env bash
# Runs the README's examples as written, from another folder, and reads their files with Python.
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../..")
python=$("$root/deploy/build/environment.sh" "$root/.ci/linters.yml")/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ln -s "$root/plume" "$root/docs" .

grep '^\./plume .*\.fasta.*esm2_t6_8M' "$root/README.md" >examples.sh
bash -ex examples.sh
for name in ubiquitin thioredoxin CheY; do test -s "maps/$name.png"; done
test -s scores.png

"$python" - <<'END'
import json

import h5py
import numpy as np

with h5py.File("contacts.h5") as file:
    assert sorted(file) == ["CheY", "thioredoxin", "ubiquitin"]
    assert file.attrs["model"] == "facebook/esm2_t6_8M_UR50D"
    assert file["ubiquitin"].attrs["original_id"].startswith("ubiquitin human")
    assert not file["ubiquitin"].attrs["windowed"]
    contacts = file["ubiquitin"][:]
assert contacts.shape == (76, 76) and contacts.dtype == np.float32
assert contacts[3, 11] > 0.9, "F4 and T12 face each other in the first hairpin"

embeddings = np.load("embeddings.npz")
assert embeddings.files == ["ubiquitin", "thioredoxin", "CheY"]
assert embeddings["CheY"].shape == (320,) and embeddings["CheY"].dtype == np.float32
with open("embeddings.npz.json") as about:
    assert json.load(about)["layers"] == [6]
END

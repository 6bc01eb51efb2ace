#!/usr/bin/env bash
# Installs the given wheel into a new environment with nothing else on the path. There it runs the
# README's Python and its server, and expects the bits that the checkout's command gives.
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT
python -m venv "$work/clean"
PATH=$work/clean/bin pip install --quiet "$1"
cd "$work"
ln -s "$root/docs" clean/bin/plume .

for task in embed contacts; do
  "$root/bazel-bin/client/plume" $task docs/examples/proteins.fasta -m facebook/esm2_t6_8M_UR50D -o $task.npz
done
sed -n '/^...python$/,/^...$/{//!p}' "$root/README.md" >example.py
cat >>example.py <<'END'
import numpy as np

for task in ("embed", "contacts"):
    results = getattr(model, task)("docs/examples/proteins.fasta")
    np.testing.assert_equal(results, dict(np.load(f"{task}.npz")))
END
PATH=$work/clean/bin python example.py

bash -c "exec $(grep '^\./plume serve' "$root/README.md")" &
until ./plume health 2>/dev/null; do kill -0 $! && sleep 0.2 || exit 1; done
grep -E '^(curl|\./plume .* --server) ' "$root/README.md" | no_proxy=127.0.0.1 bash -ex >reply
grep -q '"numbers":{"embeddings":\[' reply
test -s embeddings.h5

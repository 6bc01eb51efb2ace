#!/usr/bin/env bash
# Builds Plume, installs its peers from PyPI, and times them all on every CPU that is available.
#
#   speed.sh MODEL[=FASTA]... [--rounds N] [--out FOLDER]
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../..")
work=${PLUME_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/plume}/peers
[[ -x $work/python/bin/python ]] || python3 -m venv "$work/python"
"$work/python/bin/python" -m pip install --quiet torch transformers onnx onnxscript onnxruntime \
  openvino nncf matplotlib "$root/client/python"
(cd "$root" && ./bazelw build --show_result=0 //client:plume //tests/benchmarks:kernels)
exec "$work/python/bin/python" "$root/tests/measure/speed.py" --work "$work" "$@"

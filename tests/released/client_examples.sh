#!/usr/bin/env bash
# Runs each example client against a server, and expects one answer from all of them.
# It needs the Python package, tritonclient, grpcurl and Debian's Go gRPC packages: see .ci/clients.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT
model=facebook/esm2_t6_8M_UR50D
sequence=MKTVRQG

bazel-bin/server/plume-server --model $model --listen 127.0.0.1:0 2>"$work/log" &
until grep -q Listening "$work/log"; do
  kill -0 $! || { cat "$work/log" && exit 1; }
  sleep 0.2
done
address=$(awk '/Listening/ {print $3}' "$work/log")

exec 3>&1 >"$work/answers"
python client/examples/with_package.py "$address" $sequence
python client/examples/with_tritonclient.py "$address" $sequence $model

grpcurl -plaintext -d "{\"sequences\": [\"$sequence\"]}" "$address" plume.v1.PlumeService/Embed |
  python -c '
import base64, json, sys, numpy
values = numpy.frombuffer(base64.b64decode(json.load(sys.stdin)["result"]["tensors"][0]["data"]), "<f4")
print(f"{len(values)} values from {values[0]:.4f}")'

mkdir "$work/src"
packages=$(cd proto && printf 'M%s=generated/plumev1,' plume/v1/*.proto)
"$(deploy/build/environment.sh environment.yml)/bin/protoc" -I proto proto/plume/v1/*.proto \
  --go_out="${packages%,}:$work/src" --go-grpc_out="${packages%,}:$work/src"
GO111MODULE=off CGO_ENABLED=0 GOPATH=$work:/usr/share/gocode \
  go run client/examples/with_go.go "$address" $sequence

exec >&3
cat "$work/answers"
[[ $(grep -c '^320 values' "$work/answers") == 4 && $(sort -u "$work/answers" | wc -l) == 1 ]]

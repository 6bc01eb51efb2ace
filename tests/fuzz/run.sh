#!/usr/bin/env bash
# Builds the fuzz targets with AddressSanitizer and UBSan, and runs them, or those named.
#
#   run.sh [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/../.."
libraries=$(deploy/build/environment.sh environment.yml)
clang=$(deploy/build/environment.sh tests/fuzz/clang.yml)/bin/clang-22
work=$(mktemp -d)
echo "Working in $work, where any failing input stays"

./bazelw build --noshow_progress //proto/...
flags=(--driver-mode=g++ -std=c++20 -O1 -g1 -w -DNDEBUG -DHWY_COMPILE_ONLY_STATIC -DNDEBUG_SANITIZER -fclang-abi-compat=17
  "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all -fno-sanitize=vptr
  -I. -isystem bazel-bin/proto -isystem "$libraries/include" -isystem "$libraries/include/eigen3"
  --gcc-install-dir="$(dirname "$("$libraries/bin/gcc" -print-libgcc-file-name)")"
  --sysroot="$("$libraries/bin/gcc" -print-sysroot)")
for source in tests/fuzz/fuzz_targets.cc client/formats/{fasta_reader,line_reader,record_keys,sequence_lines}.cc \
  core/checkpoints/{mapped_file,pickle,safetensors,torch_archive}.cc core/model/transformer_config.cc \
  core/sequences/protein.cc core/contacts/attention_contact_prediction.cc \
  core/tasks/labels/{layers,lin_bn_drop,scorers,selectors,xml_attention}.cc core/backend/cpu/kernels/{matmul,product}.cc \
  core/base/{aligned_buffer,status}.cc core/tasks/structure/relative_position_embedding.cc \
  server/handlers/queries.cc server/tensors/{label_operations,lin_bn_drop_operation,operations,tensor_call}.cc; do
  echo "$source" -o "$work/$(basename "$source").o"
done | xargs -P "$(nproc)" -L 1 "$clang" "${flags[@]}" -c
read -ra linked < <("$libraries/bin/pkg-config" --libs grpc++ protobuf zlib miniz libhwy)
"$clang" "${flags[@]}" -B "$libraries/bin" "$work"/*.o bazel-bin/proto/lib*.a "${linked[@]}" \
  -Wl,-rpath,"$libraries/lib" -o "$work/fuzz"

# Seeds: the project's own files, and one valid request of each kind.
targets=(safetensors pickle torch config fasta requests tensors)
mkdir "${targets[@]/#/$work/}"
cp tests/data/torch/* "$work/torch"
for name in views protocol4; do
  python3 -m zipfile -e "tests/data/torch/$name.pth" "$work/unpacked"
  cp "$work/unpacked/$name/data.pkl" "$work/pickle/$name"
done
printf '\x40\0\0\0\0\0\0\0%-64sdata' '{"t":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}' >"$work/safetensors/a"
cp tests/data/tiny/config.json "$work/config"
cp docs/examples/proteins.fasta "$work/fasta"
gzip -c docs/examples/proteins.fasta >"$work/fasta/gzipped"
encode() { "$libraries/bin/protoc" -I proto --encode=inference.ModelInferRequest inference/open_inference.proto; }
input() { echo "inputs { name: '$1' datatype: '$2' shape: [$3] contents { $4 } }"; }
printf '%s raw_input_contents: "%s"' "$(input sequences BYTES 1 '')" '\3\0\0\0MKT' |
  encode >"$work/tensors/strings"
{
  input attention FP32 1,1,1,2,2 'fp32_contents: [1, 2, 3, 4]'
  input tokens INT64 1,2 'int64_contents: [5, 6]'
  input token_mask BOOL 1,2 'bool_contents: [true, true]'
  input weight FP32 1 'fp32_contents: 1'
  input bias FP32 '' 'fp32_contents: 1'
} >"$work/contacts.txt"
encode <"$work/contacts.txt" >"$work/tensors/forward"
input grad_logits FP32 1,2,2 'fp32_contents: [1, 2, 3, 4]' | cat "$work/contacts.txt" - | encode >"$work/tensors/backward"

export ASAN_OPTIONS=detect_container_overflow=0
if (($# > 1)); then targets=("${@:2}"); fi
for target in "${targets[@]}"; do
  FUZZ_TARGET=$target "$work/fuzz" "$work/$target" -max_total_time="${1:-30}" -timeout=10 \
    -artifact_prefix="$work/$target-" 2>"$work/$target.log" || { tail -40 "$work/$target.log" && exit 1; }
  echo "$target: $(grep DONE "$work/$target.log")"
done

#!/usr/bin/env bash
# Builds the plug-in, then runs its hardware tests, compute-sanitizer and the benchmark on GPU 0. It
# needs the CUDA toolkit on the path, and neither Bazel nor a network.
#
#   tests/cuda/on_gpu.sh [FASTA]     whose lengths the benchmark takes; by default 30 to 600
set -euo pipefail
fasta=${1:+$(readlink -f "$1")}
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader
ARCHITECTURES=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -un) \
  NVCC_APPEND_FLAGS=-lineinfo deploy/cuda/build.sh "$work"
export PLUME_CUDA_PLUGIN=$work/libplume_cuda.so
for program in hardware_test benchmark; do
  nvcc -std=c++20 -O2 -I. tests/cuda/{$program,bare_plugin,plain_model,random_model}.cc -ldl \
    -o "$work/$program"
done

"$work/hardware_test" all
# cuBLASLt's own kernels are not ours to check for races.
compute-sanitizer --error-exitcode 1 --tool memcheck --leak-check full "$work/hardware_test" small
for tool in racecheck synccheck; do
  compute-sanitizer --error-exitcode 1 --tool $tool --kernel-name kns=plume "$work/hardware_test" small
done

if [[ -n $fasta ]]; then
  gzip -cdf "$fasta" | awk '/^>/ { print n; n = 0; next } { n += length($1) } END { print n }'
else
  for _ in 1 2 3 4 5 6 7 8; do seq 30 600; done
fi | "$work/benchmark" 2 8M 35M 150M 650M

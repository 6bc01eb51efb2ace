#!/usr/bin/env bash
# Builds the CUDA plug-in, with the nvcc on the path or else with conda-forge's.
#
#   deploy/cuda/build.sh [FOLDER]
#
# ./plume finds it in the default folder, and an unpacked archive in its own `lib`.
# ARCHITECTURES="90" builds for one kind of card, and NVCC_APPEND_FLAGS goes to nvcc.
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../..")
folder=$(readlink -m "${1:-$root/deploy/cuda/lib}")
cd "$root"

if ! command -v nvcc >/dev/null; then
  prefix=$(deploy/build/environment.sh deploy/cuda/toolkit.yml)
  export PATH=$prefix/bin:$PATH NVCC_CCBIN=$prefix/bin/x86_64-conda-linux-gnu-g++
fi
# The last folder that nvcc links from has cuBLASLt. The one before it has only stubs.
libraries=$(nvcc --dryrun -c any.cu 2>&1 | sed -nE 's/^#\$ LIBRARIES=.*-L([^" ]*).*/\1/p')

# Code for 8.0 also runs on 8.6 and 8.9. The driver compiles the last one's PTX for newer cards.
known=$(nvcc --list-gpu-code | sed -nE 's/^sm_(80|90|100|120)$/\1/p' | sort -n)
targets=()
for architecture in ${ARCHITECTURES:-$known}; do
  targets+=("-gencode=arch=compute_$architecture,code=sm_$architecture")
done
targets+=("-gencode=arch=compute_$architecture,code=compute_$architecture")

objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT
flags=(-std=c++20 -O2 -I. -Xcompiler "-fPIC,-fvisibility=hidden,-fno-strict-aliasing" -c -odir "$objects")
compile() { xargs -n 1 -P "$(nproc)" nvcc "${flags[@]}" "$@"; }
echo core/backend/cuda/plugin/kernels/*.cc | compile -x cu "${targets[@]}"
echo core/backend/cuda/plugin/*.cc | compile "${targets[@]}"

mkdir -p "$folder"
nvcc -shared "${targets[@]}" "$objects"/*.o -o "$folder/libplume_cuda.so" -lcublasLt \
  -Xlinker "--no-undefined,--exclude-libs=ALL,-rpath=\$ORIGIN${libraries:+:$libraries}"
echo "Built $folder/libplume_cuda.so" >&2

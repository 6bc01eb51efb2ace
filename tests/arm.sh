#!/usr/bin/env bash
# Cross-compiles the kernel tests for 64-bit Arm and runs them under QEMU. Needs micromamba, and
# Debian's qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
create() { micromamba create --yes --quiet --override-channels --channel conda-forge "$@"; }
create --prefix "$work/cross" gxx_impl_linux-aarch64=14
mapfile -t pins < <(grep -oE '(eigen|gmock|gtest|libabseil|libhwy|nlohmann_json|zlib)=.*' environment.yml)
create --prefix "$work/arm" --platform linux-aarch64 "${pins[@]}"

compiler=$work/cross/bin/aarch64-conda-linux-gnu-g++
flags=(-std=c++20 -ffp-contract=off -I. -isystem "$work/arm/include" -isystem "$work/arm/include/eigen3"
  "-DHWY_DISABLED_TARGETS=HWY_ALL_SVE")
for source in core/kernels/*.cc core/base/{aligned_buffer,thread_pool}.cc tests/core/kernels_test.cc; do
  if [[ $source == tests/* ]]; then level=-O0; else level=-O2; fi
  echo "$level" "$source" -o "$work/$(basename "$source").o"
done | xargs -P "$(nproc)" -L 1 "$compiler" "${flags[@]}" -c
"$compiler" "$work"/*.o -L "$work/arm/lib" -Wl,-rpath,"$work/arm/lib" -Wl,--as-needed -pthread \
  -lgmock_main -lgmock -lgtest -lhwy "$work"/arm/lib/libabsl_*.so -o "$work/kernels_test"
qemu-aarch64 -cpu max -L "$("$compiler" -print-sysroot)" "$work/kernels_test"

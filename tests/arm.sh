#!/usr/bin/env bash
# Cross-compiles the kernel tests for 64-bit Arm and runs them under QEMU. Needs micromamba, and
# Debian's qemu-user and googletest.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
create() { micromamba create --yes --quiet --override-channels --channel conda-forge "$@"; }
create --prefix "$work/cross" gxx_impl_linux-aarch64=14
create --prefix "$work/arm" --platform linux-aarch64 libabseil libhwy nlohmann_json
eigen=$(deploy/build/environment.sh environment.yml)/include/eigen3
gtest=/usr/src/googletest

compiler=$work/cross/bin/aarch64-conda-linux-gnu-g++
flags=(-std=c++20 -ffp-contract=off -I. -isystem "$work/arm/include" -isystem "$eigen"
  "-I$gtest"/google{test,mock}{,/include} -DHWY_DISABLED_TARGETS=HWY_ALL_SVE)
for source in core/backend/cpu/kernels/*.cc core/base/{aligned_buffer,status,thread_pool}.cc tests/core/kernels_test.cc \
  "$gtest"/googletest/src/gtest-all.cc "$gtest"/googlemock/src/gmock{-all,_main}.cc; do
  if [[ $source == core/* ]]; then level=-O2; else level=-O0; fi
  echo "$level" "$source" -o "$work/$(basename "$source").o"
done | xargs -P "$(nproc)" -L 1 "$compiler" "${flags[@]}" -c
"$compiler" "$work"/*.o -L "$work/arm/lib" -Wl,-rpath,"$work/arm/lib" -Wl,--as-needed -pthread \
  -lhwy "$work"/arm/lib/libabsl_*.so -o "$work/kernels_test"
qemu-aarch64 -cpu max -L "$("$compiler" -print-sysroot)" "$work/kernels_test"

// What all kernels share. No buffer has 2^31 elements, so their indices are ints.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <type_traits>

#include "core/backend/cuda/plugin/failure.h"

namespace plume::cuda {

constexpr unsigned kAllLanes = 0xffffffff;
constexpr int kThreads = 256;  // Of a block whose threads, or warps, each work alone.

__host__ __device__ constexpr int DivideUp(int a, int b) { return (a + b - 1) / b; }

// An empty grid is nothing to do.
template <typename... Parameters, typename... Arguments>
void Launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, cudaStream_t stream,
            Arguments... arguments) {
  if (grid.x == 0 || grid.y == 0) return;
  cudaLaunchConfig_t config = {};
  config.gridDim = grid;
  config.blockDim = block;
  config.stream = stream;
  Check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

template <typename Kernel, typename... Arguments>
void LaunchThreads(Kernel kernel, int threads, cudaStream_t stream, Arguments... arguments) {
  Launch(kernel, DivideUp(threads, kThreads), kThreads, stream, arguments...);
}

template <typename Kernel, typename... Arguments>
void LaunchWarps(Kernel kernel, int warps, cudaStream_t stream, Arguments... arguments) {
  Launch(kernel, DivideUp(warps, kThreads / 32), kThreads, stream, arguments...);
}

__device__ inline int ThreadNumber() { return blockIdx.x * kThreads + threadIdx.x; }
__device__ inline int WarpNumber() { return blockIdx.x * (kThreads / 32) + threadIdx.x / 32; }
__device__ inline int Lane() { return threadIdx.x % 32; }

__device__ inline float WarpSum(float value) {
#pragma unroll
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

// Kernels that memory bounds move 8 or 16 bytes at a time.
struct alignas(8) Half4 {
  __half2 low, high;
};

struct alignas(16) Half8 {
  __half2 pairs[4];
};

template <typename Vector, typename Scalar>
auto* As(Scalar* values) {
  using Result = std::conditional_t<std::is_const_v<Scalar>, const Vector, Vector>;
  return reinterpret_cast<Result*>(values);
}

}  // namespace plume::cuda

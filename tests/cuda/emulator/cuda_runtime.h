// Stands in for CUDA's header of this name, with the part that the plug-in uses.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numbers>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, google-*,
// performance-enum-size) The names and types are CUDA's.
#define CUDART_VERSION 12090
#define __global__
#define __device__
#define __host__
#define __launch_bounds__(...)
#define __shared__ static  // One block runs at a time.

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) noexcept : x(x), y(y), z(z) {}
  unsigned x, y, z;
};

inline dim3 threadIdx, blockIdx;

void __syncthreads();
float __shfl_xor_sync(unsigned lanes, float value, int partner);

inline int min(int a, int b) { return std::min(a, b); }
inline float rsqrtf(float x) { return 1 / std::sqrt(x); }
inline float __fdividef(float a, float b) { return a / b; }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }

inline unsigned long long __float2ull_rz(float x) {
  if (std::isnan(x)) return 1ULL << 63U;
  return x >= 0x1p64F ? ~0ULL : static_cast<unsigned long long>(std::max(x, 0.0F));
}

inline void sincospi(double x, double* sine, double* cosine) {
  *sine = std::sin(std::numbers::pi * x);
  *cosine = std::cos(std::numbers::pi * x);
}

template <typename T>
T atomicAdd(T* sum, T x) {
  return (*sum += x) - x;
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInvalidDevice,
  cudaErrorLaunchOutOfResources,
  cudaErrorIllegalAddress,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum { cudaStreamNonBlocking = 1, cudaDeviceScheduleBlockingSync = 4 };

using cudaStream_t = struct CUstream_st*;

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaMalloc(void** memory, size_t bytes);
cudaError_t cudaMallocHost(void** memory, size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaFreeHost(void* memory);
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

namespace emulator {

// Whether these bytes are within one allocation of the current device.
bool IsOnDevice(const void* memory, size_t bytes = 0);

cudaError_t Launch(const cudaLaunchConfig_t& config, std::function<void()> thread);

template <typename T>
bool IsReachable(const T& argument) {
  if constexpr (std::is_pointer_v<T>) return argument == nullptr || IsOnDevice(argument);
  return true;
}

}  // namespace emulator

template <typename... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               std::type_identity_t<Parameters>... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  if (!(emulator::IsReachable(arguments) && ...)) return cudaErrorInvalidValue;
  return emulator::Launch(*config, [=] { kernel(arguments...); });
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, google-*,
// performance-enum-size)

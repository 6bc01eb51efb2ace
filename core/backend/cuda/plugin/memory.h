// Owners of what the CUDA runtime hands out.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <type_traits>

#include "core/backend/cuda/plugin/failure.h"

namespace plume::cuda {

template <auto kRelease>
struct Releaser {
  void operator()(auto* resource) const { kRelease(resource); }
};

template <typename Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<kRelease>>;

using DeviceMemory = Owned<void*, cudaFree>;
using PinnedMemory = Owned<void*, cudaFreeHost>;

inline DeviceMemory AllocateOnDevice(size_t bytes) {
  void* memory = nullptr;
  Check(cudaMalloc(&memory, bytes), "allocating memory");
  return DeviceMemory(memory);
}

inline PinnedMemory AllocatePinned(size_t bytes) {
  void* memory = nullptr;
  Check(cudaMallocHost(&memory, bytes), "pinning host memory");
  return PinnedMemory(memory);
}

inline size_t FreeDeviceBytes() {
  size_t free = 0;
  size_t total = 0;
  Check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

}  // namespace plume::cuda

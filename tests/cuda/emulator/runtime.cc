// Devices, their memory and their streams.

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "tests/cuda/emulator/machine.h"
#include "tests/cuda/emulator/threads.h"

struct CUstream_st {  // NOLINT(readability-identifier-naming): CUDA's name.
  int device;
  std::vector<std::function<void()>> queued;
};

namespace emulator {
namespace {

constexpr int kPinned = -1;

struct Allocation {
  size_t bytes;
  int device;
};

thread_local int current_device = 0;
std::mutex computing;
std::mutex allocating;
std::map<uintptr_t, Allocation> allocations;
std::atomic<int> allocation_count;
std::array<std::atomic<int>, 8> launch_counts;

bool IsWithin(int device, const void* memory, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(memory);
  const std::scoped_lock lock(allocating);
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return false;
  const auto& [start, allocation] = *--found;
  return allocation.device == device && address + bytes <= start + allocation.bytes;
}

// Fresh memory holds NaN.
cudaError_t Allocate(int device, void** memory, size_t bytes) {
  if (posix_memalign(memory, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  std::memset(*memory, 0xff, bytes);
  const std::scoped_lock lock(allocating);
  allocations[reinterpret_cast<uintptr_t>(*memory)] = {bytes, device};
  ++allocation_count;
  return cudaSuccess;
}

cudaError_t Release(void* memory, bool pinned) {
  const std::scoped_lock lock(allocating);
  const auto node = allocations.extract(reinterpret_cast<uintptr_t>(memory));
  Require(!node.empty() && (node.mapped().device == kPinned) == pinned,
          "a wrong pointer was freed");
  std::free(memory);
  return cudaSuccess;
}

// Results leave with the gaps between them, which a sanitizer has been told to guard.
[[gnu::no_sanitize_address]] void CopyUnchecked(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) {
    static_cast<char*>(to)[i] = static_cast<const volatile char*>(from)[i];
  }
}

cudaError_t UnlessLost() { return HasFault("context") ? cudaErrorIllegalAddress : cudaSuccess; }

}  // namespace

int CurrentDevice() { return current_device; }

bool IsOnDevice(const void* memory, size_t bytes) {
  return IsWithin(current_device, memory, bytes);
}

cudaError_t Enqueue(cudaStream_t stream, std::function<void()> work) {
  if (UnlessLost() != cudaSuccess) return UnlessLost();
  if (stream == nullptr) {
    const std::scoped_lock lock(computing);
    work();
  } else {
    Require(stream->device == current_device, "the stream is another device's");
    stream->queued.push_back(std::move(work));
  }
  return cudaSuccess;
}

cudaError_t Launch(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  const unsigned threads = block.x * block.y * block.z;
  if (threads == 0 || threads > 1024 || std::min({grid.x, grid.y, grid.z}) == 0 ||
      grid.x > INT32_MAX || std::max(grid.y, grid.z) > 65535) {
    return cudaErrorInvalidConfiguration;
  }
  Require(threads % 32 == 0, "only whole warps run here");
  if (HasFault("launch")) return cudaErrorLaunchOutOfResources;
  ++launch_counts.at(current_device);
  return Enqueue(config.stream, [=, thread = std::move(thread)] { RunGrid(grid, block, thread); });
}

}  // namespace emulator

using namespace emulator;

extern "C" __attribute__((visibility("default"))) int EmulatedAllocations() {
  return allocation_count;
}

extern "C" __attribute__((visibility("default"))) int EmulatedLaunches(int device) {
  return launch_counts.at(device);
}

const char* cudaGetErrorString(cudaError_t error) {
  constexpr std::array kTexts = {"no error",
                                 "invalid argument",
                                 "out of memory",
                                 "invalid configuration argument",
                                 "invalid device ordinal",
                                 "too many resources requested for launch",
                                 "an illegal memory access was encountered"};
  return kTexts.at(error);
}

cudaError_t cudaSetDevice(int device) {
  if (device >= ComputeCapabilities().size()) return cudaErrorInvalidDevice;
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return UnlessLost(); }

cudaError_t cudaDeviceSynchronize() { return UnlessLost(); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = static_cast<size_t>(Setting("EMULATED_MIB", 128)) << 20U;
  const std::scoped_lock lock(allocating);
  for (const auto& [start, allocation] : allocations) {
    if (allocation.device == current_device) *free -= std::min(*free, allocation.bytes);
  }
  return UnlessLost();
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  size_t free = 0;
  size_t total = 0;
  if (const cudaError_t error = cudaMemGetInfo(&free, &total)) return error;
  return bytes > free ? cudaErrorMemoryAllocation : Allocate(current_device, memory, bytes);
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) { return Allocate(kPinned, memory, bytes); }

cudaError_t cudaFree(void* memory) { return Release(memory, false); }

cudaError_t cudaFreeHost(void* memory) { return Release(memory, true); }

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (IsOnDevice(to, bytes) == (kind == cudaMemcpyDeviceToHost) ||
      IsOnDevice(from, bytes) == (kind == cudaMemcpyHostToDevice)) {
    return cudaErrorInvalidValue;
  }
  if (kind == cudaMemcpyDeviceToDevice) {
    return Enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  }
  if (kind == cudaMemcpyDeviceToHost) {
    Require(IsWithin(kPinned, to, bytes), "results must go to pinned memory");
    return Enqueue(stream, [=] { CopyUnchecked(to, from, bytes); });
  }
  // Pageable memory has been read when the call returns.
  return Enqueue(stream, [to, staged = std::string(static_cast<const char*>(from), bytes)] {
    std::memcpy(to, staged.data(), staged.size());
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  if (!IsOnDevice(memory, bytes)) return cudaErrorInvalidValue;
  return Enqueue(stream, [=] { std::memset(memory, value, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st{current_device};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  Require(stream->queued.empty(), "a stream's work was never waited for");
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  for (const std::function<void()>& work : std::exchange(stream->queued, {}))
    Enqueue(nullptr, work);
  return UnlessLost();
}

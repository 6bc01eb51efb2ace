#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <span>
#include <vector>

#include "core/backend/cuda/plugin/device_model.h"
#include "core/backend/cuda/plugin/memory.h"

namespace plume::cuda {

// A CUDA stream and all the memory that its batches use. Its device must be the current one.
class Stream {
 public:
  explicit Stream(size_t workspace_bytes);

  // A batch that is too large for the workspace is computed in parts.
  std::vector<Outcome> Run(const DeviceModel& model, const Request& request) const;

 private:
  void RunInParts(const DeviceModel& model, const Request& request, size_t first,
                  std::span<Outcome> outcomes) const;

  size_t workspace_bytes_;
  size_t pinned_bytes_;
  DeviceMemory workspace_;
  DeviceMemory blas_workspace_;
  PinnedMemory pinned_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
};

}  // namespace plume::cuda

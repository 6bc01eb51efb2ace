#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "core/backend/backend.h"

namespace plume {

struct CudaOptions {
  std::vector<int> ordinals;  // Empty for the first usable GPU.
  size_t batch_tokens = 0;    // 0 leaves the choice to the back end.
  // Is called once, from any thread, if a GPU stops working for good.
  std::function<void(const absl::Status&)> on_lost = [](const absl::Status& /*why*/) {};
};

// A worker is a stream of one GPU. Loads the plug-in: the file that PLUME_CUDA_PLUGIN names, or
// else libplume_cuda.so from where libraries are searched. FAILED_PRECONDITION if this machine
// lacks something.
absl::StatusOr<std::unique_ptr<Backend>> CreateCudaBackend(const CudaOptions& options);

}  // namespace plume

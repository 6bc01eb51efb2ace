#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "core/checkpoints/lazy_tensor.h"

namespace plume {

// Reads what torch.save writes for a dictionary of tensors: a zip of a pickle and the storages.
// `file` must outlive the result, whose tensors are read by one thread at a time.
absl::StatusOr<LazyTensors> ParseTorchArchive(std::string_view file);

}  // namespace plume

// The part of Python's pickle format that torch.save uses for a dictionary of tensors.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

// A view into a storage. Offsets and strides count elements.
struct PickledTensor {
  std::string dtype;  // As safetensors spells it.
  std::string storage;
  size_t storage_elements = 0;
  size_t offset = 0;
  std::vector<size_t> shape;
  std::vector<size_t> strides;

  size_t elements = 0;  // At most `storage_elements`.
  size_t extent = 0;    // From the first element to just past the last, all inside the storage.
};

// Runs no code: the few globals that describe tensors are known by name, and any other is refused.
absl::StatusOr<std::map<std::string, PickledTensor>> ParsePickledTensors(std::string_view pickle);

}  // namespace plume

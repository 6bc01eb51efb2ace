#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

// A tensor of a file in any format, whose values are read only when they are needed.
struct LazyTensor {
  std::string dtype;  // As safetensors spells it.
  std::vector<size_t> shape;
  // Little-endian and row-major, at any alignment, either in the file or in `buffer`.
  std::function<absl::StatusOr<std::string_view>(std::string& buffer)> read;
};

using LazyTensors = std::map<std::string, LazyTensor, std::less<>>;

}  // namespace plume

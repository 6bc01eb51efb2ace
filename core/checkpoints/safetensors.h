#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/checkpoints/mapped_file.h"

namespace plume {

struct StoredTensor {
  std::string dtype;  // As safetensors spells it: "F32", "I64", ...
  std::vector<size_t> shape;
  std::string_view bytes;  // Little-endian and row-major, at any alignment.
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

absl::StatusOr<size_t> ElementBytes(std::string_view dtype);

// Checks that each tensor's size fits its shape and type, and that together they fill the file with
// no gap or overlap. The result points into `file`.
absl::StatusOr<StoredTensors> ParseSafetensors(std::string_view file);

// What comes before the tensors' bytes in a file that has them in this order.
std::string SafetensorsHeader(const StoredTensors& tensors);

// A file's tensors, and the mapping that keeps their bytes alive.
struct TensorFile {
  MappedFile mapping;
  StoredTensors tensors;
};

absl::StatusOr<TensorFile> OpenSafetensors(const std::filesystem::path& path);

}  // namespace plume

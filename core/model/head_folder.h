// A fitted head on disk: head.json and head.safetensors. docs/files.md describes them.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"

namespace plume {

// The encoder that a head was fitted to. Only the checksum decides whether another is the same.
struct EncoderIdentity {
  std::string name;      // A hub id, or an absolute path.
  std::string revision;  // Empty for a path.
  std::string checksum;
};

struct StoredHead {
  // 0 if there is no such tensor.
  size_t Columns(const std::string& name) const;

  // Moves a tensor out. Fails if it is missing or has another shape.
  absl::StatusOr<Matrix> Take(const std::string& name, size_t rows, size_t columns);

  std::string kind;
  EncoderIdentity encoder;
  nlohmann::json details;  // The fields of head.json that depend on the kind.
  std::map<std::string, Matrix> tensors;
  std::string checksum;  // Of the files that it was loaded from.
};

absl::StatusOr<StoredHead> LoadHead(const std::filesystem::path& folder);

// Whether SaveHead can be expected to work: the place is free, an empty folder, or only a head.
absl::Status CheckHeadDestination(const std::filesystem::path& folder);

// The folder appears, or replaces an earlier head, only when it is whole.
absl::Status SaveHead(const StoredHead& head, const std::filesystem::path& folder);

// A hidden name beside `folder` that nothing has.
std::filesystem::path ScratchPathBeside(const std::filesystem::path& folder);

}  // namespace plume

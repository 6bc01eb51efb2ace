// Which files make up a model, in each of the layouts that models are published in.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/checkpoints/hub.h"

namespace plume {

struct ModelFiles {
  ModelFolder folder;
  std::filesystem::path config;  // Empty for weights that come without one.
  std::vector<std::filesystem::path> weights;

  // What messages about its tensors should name.
  std::string Place() const { return weights.size() == 1 ? weights[0] : folder.path; }

  // Of the files' contents, so the same for a hub model and for a copy of it. Reads them all.
  absl::StatusOr<std::string> Checksum() const;
};

absl::StatusOr<std::string> ChecksumOf(const std::vector<std::filesystem::path>& paths);

// `model` is as for FindModel, or one file of weights.
absl::StatusOr<ModelFiles> FindModelFiles(const std::string& model, const HubOptions& options);

}  // namespace plume

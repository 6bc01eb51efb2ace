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

using CheckFiles = absl::Status (*)(const ModelFiles& files);

inline absl::Status AnyFiles(const ModelFiles& /*files*/) { return absl::OkStatus(); }

// `model` is as for ModelSource, or one file of weights. If the cache has all of it, there is no
// network traffic. Otherwise `check` sees the files twice: before any weights are fetched, and
// before the cache's branch moves to them.
absl::StatusOr<ModelFiles> FindModelFiles(const std::string& model, const HubOptions& options,
                                          CheckFiles check = AnyFiles);

}  // namespace plume

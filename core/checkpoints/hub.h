// Finds a model's files in a folder or in the Hugging Face cache, which it shares with Python.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <string_view>
#include "absl/status/statusor.h"
#include "core/base/reporter.h"

namespace plume {

struct HubOptions {
  std::filesystem::path cache;
  std::string endpoint = "https://huggingface.co";
  std::string token;
  bool offline = false;
  bool refresh = false;  // Ask the hub where a branch or tag points, even if it is cached.
  Reporter reporter;

  // From HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE.
  static HubOptions FromEnvironment();
};

// Whether all parts of a name are safe both in a URL and in a path.
bool IsPlainName(std::string_view name);

struct ModelFolder {
  std::filesystem::path path;
  std::string revision;  // The hub's commit; empty for a local folder.
};

// `model` is a folder, or else a hub id, owner/name[@revision]. Downloads those of `files` that the
// cache lacks; if it has them all, there is no network traffic.
absl::StatusOr<ModelFolder> FindModel(const std::string& model,
                                      const std::vector<std::string>& files,
                                      const HubOptions& options);

}  // namespace plume

#pragma once

#include <filesystem>
#include <string>

#include "core/base/reporter.h"

namespace plume {

struct HubOptions {
  std::filesystem::path cache;
  std::string endpoint = "https://huggingface.co";
  std::string token;
  bool offline = false;
  bool refresh = false;  // Ask the hub where a branch or tag points, even if it is cached.
  Reporter reporter;

  // From the variables that huggingface_hub reads, with its order of preference.
  static HubOptions FromEnvironment();
};

// As the cache keeps a token or a commit. Empty if there is no such file.
std::string FirstWord(const std::filesystem::path& file);

}  // namespace plume

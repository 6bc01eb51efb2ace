#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/commands/job.h"

namespace plume {

struct TokenizeOptions {
  std::vector<std::string> structures;  // Files and folders.
  std::vector<std::string> chains;      // Empty for every protein chain.
  std::string numbering = "sequential";
  bool latents = false;
};

// plume tokenize
absl::Status RunTokenize(const JobOptions& common, const TokenizeOptions& options,
                         const Connect& connect);

}  // namespace plume

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/commands/job.h"

namespace plume {

struct EmbedOptions {
  std::string pooling;  // Empty for the mean, or for none with `logits`.
  std::vector<int32_t> layers;
  bool logits = false;
  std::string dtype = "float32";
  bool matrix = false;
};

// plume embed
absl::Status RunEmbed(const JobOptions& common, const EmbedOptions& options,
                      const Connect& connect);

}  // namespace plume

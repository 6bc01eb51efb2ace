#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "client/commands/job.h"

namespace plume {

struct ScoreOptions {
  std::string variants;  // A table. Empty for every substitution.
  int32_t offset = 1;
  std::string method = "masked-marginals";
  std::string png;
};

// plume score
absl::Status RunScore(const JobOptions& common, const ScoreOptions& options,
                      const Connect& connect);

}  // namespace plume

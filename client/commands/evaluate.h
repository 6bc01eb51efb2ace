#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/commands/job.h"

namespace plume {

struct EvaluateOptions {
  std::string table;
  std::string split;  // Empty for "test", or for every row of a table that has no split column.
};

// plume evaluate
absl::Status RunEvaluate(const JobOptions& common, const EvaluateOptions& options,
                         const Connect& connect);

}  // namespace plume

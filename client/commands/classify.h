#pragma once

#include "absl/status/status.h"
#include "client/commands/job.h"

namespace plume {

struct ClassifyOptions {
  bool all_classes = false;
};

// plume classify
absl::Status RunClassify(const JobOptions& common, const ClassifyOptions& options,
                         const Connect& connect);

}  // namespace plume

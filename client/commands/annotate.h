#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "client/commands/job.h"

namespace plume {

struct AnnotateOptions {
  uint32_t top = 0;  // 0 for the labels that reach their thresholds.
  uint32_t residues = 5;
  std::string png_folder;
};

// plume annotate
absl::Status RunAnnotate(const JobOptions& common, const AnnotateOptions& options,
                         const Connect& connect);

}  // namespace plume

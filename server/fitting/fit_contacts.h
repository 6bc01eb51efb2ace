#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/options.h"

namespace plume {

struct TrainingChain {
  std::string place;  // For messages.
  std::string sequence;
  std::vector<float> backbone;  // [residues, 3, 3]
};

struct ContactJob {
  std::vector<TrainingChain> chains;
  double l1 = 1 / 0.15;  // That of ESM's own heads.
  size_t feature_mib = 1024;
  std::string output;
};

// Extracts the chains' features, fits a head and saves it, with progress on stderr.
absl::Status FitContacts(const ContactJob& job, const ServerOptions& options);

}  // namespace plume

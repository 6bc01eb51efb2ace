#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/engine/engine.h"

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

// Extracts the chains' features, fits a head and saves it.
absl::Status FitContacts(Engine& engine, const LoadedModel& model, const ContactJob& job,
                         const Reporter& reporter);

}  // namespace plume

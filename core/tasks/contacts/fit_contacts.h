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

// Extracts the chains' features, fits a head and saves it. Tells the engine's reporter how it goes.
absl::Status FitContacts(Engine& engine, const LoadedModel& model, const ContactJob& job);

}  // namespace plume

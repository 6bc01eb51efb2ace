#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/engine/engine.h"
#include "core/tasks/labels/fitting.h"

namespace plume {

struct TrainingRow {
  std::string place;  // For messages.
  std::string sequence;
  std::vector<std::string> labels;
  bool valid = false;
};

struct LabelJob {
  std::vector<TrainingRow> rows;  // If none is `valid`, a seeded tenth becomes so.
  LabelFitOptions fit;
  std::string cache;  // Empty for a temporary one beside the output.
  std::string output;
};

// Checks and splits the rows, which needs no model. Bad rows go to the reporter, and then it fails.
absl::StatusOr<LabelData> PrepareLabels(const LabelJob& job, const ProteinLimits& limits,
                                        const Reporter& reporter);

// Embeds the rows, fits a head and saves it.
absl::Status FitLabels(Engine& engine, const LoadedModel& model, const LabelJob& job,
                       const LabelData& data, const Reporter& reporter);

}  // namespace plume

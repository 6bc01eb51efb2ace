#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/tasks/labels/fitting_options.h"
#include "server/options.h"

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

// Embeds the rows, fits a head and saves it, with progress on stderr. A bad row stops it at once.
absl::Status FitLabels(const LabelJob& job, const ServerOptions& options);

}  // namespace plume

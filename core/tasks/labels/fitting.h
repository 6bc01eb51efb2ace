#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/tasks/labels/fitting_options.h"
#include "core/tasks/labels/kmers.h"
#include "core/tasks/labels/label_head.h"
#include "core/tasks/labels/metrics.h"
#include "core/tasks/labels/state_cache.h"

namespace plume {

struct LabelData {
  std::vector<std::string> labels;        // Each occurs in training.
  std::vector<LabelledProtein> proteins;  // In the order of the cache.
  std::vector<size_t> train;              // Indices of `proteins`. Neither is empty.
  std::vector<size_t> valid;
};

struct Epoch {
  size_t number = 0;  // From 1.
  double loss = 0;    // Per training protein.
  LabelMetrics valid;
};

struct FittedLabels {
  LabelHead head;
  Epoch epoch;  // The one with the best micro AUPR, whose weights the head has.
};

struct FitProgress {
  absl::FunctionRef<absl::Status(size_t proteins)> within_epoch;  // An error ends the fit.
  absl::FunctionRef<void(const Epoch&)> epoch_done;
};

// Refuses options that cannot work with so many labels. Call it before embedding.
absl::Status CheckLabelFit(const LabelFitOptions& options, size_t labels);

// The same seed gives the same head on any number of threads.
absl::StatusOr<FittedLabels> FitLabelHead(const LabelData& data, const StateCache& states,
                                          const LabelFitOptions& options, ThreadPool& pool,
                                          const FitProgress& progress);

}  // namespace plume

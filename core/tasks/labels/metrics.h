#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace plume {

struct ScoredProtein {
  std::vector<float> probabilities;  // One for each label of the head.
  // Its true labels, once each. An id past the head's is a label that the head cannot predict, and
  // counts as missed.
  std::vector<uint32_t> labels;
};

struct LabelMetrics {
  // The best F1, at thresholds 0.01 to 0.99, of precision and recall averaged over the proteins
  // that have a prediction and a true label, respectively.
  double fmax = 0;
  double fmax_threshold = 0;
  // Average precision: of all pairs together, and the mean over the labels that occur.
  double micro_aupr = 0;
  double macro_aupr = 0;
};

LabelMetrics MeasureLabels(const std::vector<ScoredProtein>& proteins);

// For a label that enough of the proteins have, the threshold of its best F1. Otherwise
// `otherwise`.
std::vector<float> ChooseThresholds(const std::vector<ScoredProtein>& proteins, float otherwise);

}  // namespace plume

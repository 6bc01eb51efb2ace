// The classifier's weights as one list, which saving, training and its gradients all follow.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tasks/labels/xml_attention.h"

namespace plume {

struct Parameter {
  enum class Role : uint8_t { kBias, kBoost, kAttention, kFixed };

  const char* name;
  Matrix* values;
  Role role;
  bool per_label = true;  // Otherwise it has a row for each token id.
};

// The bias, the boost, and then the scorer's in the order of its members.
std::vector<Parameter> ParametersOf(LabelAttentionClassifier& classifier);

// A matrix for each parameter. Those that are per label have a row for each of `labels` alone, and
// fixed ones are empty.
using Gradients = std::vector<Matrix>;

Gradients ZeroGradients(std::span<const Parameter> parameters, size_t labels);

struct Target {
  bool present;
  float weight = 1;  // Of this label in the loss.
};

// Adds the gradients of the binary cross-entropy of one unpadded text, summed over `labels`, and
// returns that loss.
double AddGradients(const LabelAttentionClassifier& classifier, const Text& text, Ids labels,
                    std::span<const Target> targets, Gradients& gradients);

}  // namespace plume

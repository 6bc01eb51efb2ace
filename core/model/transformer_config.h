#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/model/model_info.h"

namespace plume {

struct TransformerConfig {
  // For ESM C these may be 0, which leaves them to the tensors.
  size_t layers = 0;
  size_t width = 0;
  size_t heads = 0;
  size_t feed_forward_width = 0;

  size_t learned_positions = 0;  // The rows of their table, or 0 for rotary positions.
  double rope_theta = 10000;
  float layer_norm_epsilon = 0;
  bool embedding_norm = false;
  bool token_dropout = false;
  bool tied_output = false;  // The logits use the token embedding as their weights.

  bool classifier = false;  // Fine-tuned for sequence or token classification.
  Link link = Link::kSoftmax;
  std::map<std::string, std::string> class_names;  // By their numbers, as text.
};

// Each reads a config.json of transformers, with its defaults, and refuses any other kind of model.
absl::StatusOr<TransformerConfig> ParseEsmConfig(std::string_view text);
absl::StatusOr<TransformerConfig> ParseEsmcConfig(std::string_view text);

// As the family that it names, for when there are no tensors to go by.
absl::StatusOr<TransformerConfig> ParseAnyConfig(std::string_view text);

}  // namespace plume

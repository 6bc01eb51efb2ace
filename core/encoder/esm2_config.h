#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"

namespace plume {

struct Esm2Config {
  size_t layers = 0;
  size_t width = 0;
  size_t heads = 0;
  size_t feed_forward_width = 0;
  float layer_norm_epsilon = 0;
  double rope_theta = 0;
  bool token_dropout = false;
  bool tied_output = false;  // The logits use the token embedding as their weights.
  bool classifier = false;   // Fine-tuned for sequence or token classification.

  size_t head_width() const { return width / heads; }
};

// Reads a config.json of transformers, with its defaults. Refuses any model that is not ESM-2.
absl::StatusOr<Esm2Config> ParseEsm2Config(std::string_view text);

}  // namespace plume

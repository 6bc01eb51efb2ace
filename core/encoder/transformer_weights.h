// A protein transformer. Each family is this one model with some of its optional parts.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/backend/cpu/kernels/layer_norm.h"
#include "core/backend/cpu/kernels/linear.h"
#include "core/contacts/contact_accumulator.h"
#include "core/encoder/encoder.h"

namespace plume {

struct TransformerBlock {
  LayerNorm attention_norm;
  Linear query_key_value;
  std::vector<LayerNorm> query_and_key_norms;  // ESM C's, each over all heads.
  Linear attention_output;
  LayerNorm feed_forward_norm;
  Linear up;  // Twice as wide as `down` takes if it is gated, with the gate first.
  Linear down;
};

struct LanguageModelHead {
  Linear dense;
  LayerNorm norm;
  Linear decoder;
};

struct ClassifierHead {
  std::optional<Linear> dense;  // For whole sequences, and followed by tanh.
  Linear output;
};

struct TransformerWeights {
  EncoderInfo info;  // Says which of the heads below can be used.
  bool token_dropout = false;
  std::vector<float> token_embedding;  // [vocabulary, width]
  // [positions, width], or else there are rotary frequencies.
  std::vector<float> position_embedding;
  std::vector<float> rotary_frequencies;
  std::optional<LayerNorm> embedding_norm;
  std::vector<TransformerBlock> blocks;
  LayerNorm final_norm;
  LanguageModelHead language_model_head;
  ClassifierHead classifier;
  ContactHead contact_head;
};

}  // namespace plume

#pragma once

#include <optional>
#include <vector>

namespace plume {

// A transformer's layers. Each back end has its own types for the two kinds of layer.
template <typename Linear, typename Norm>
struct LayersOf {
  struct Block {
    Norm attention_norm;
    Linear query_key_value;
    std::vector<Norm> query_and_key_norms;  // ESM C's, each over all heads.
    Linear attention_output;
    Norm feed_forward_norm;
    Linear up;  // Twice as wide as `down` takes if it is gated, with the gate first.
    Linear down;
  };

  struct LanguageModelHead {
    Linear dense;
    Norm norm;
    Linear decoder;
  };

  struct ClassifierHead {
    std::optional<Linear> dense;  // For whole sequences, and followed by tanh.
    Linear output;
  };

  std::optional<Norm> embedding_norm;
  std::vector<Block> blocks;
  Norm final_norm;
  LanguageModelHead language_model_head;
  ClassifierHead classifier;
};

}  // namespace plume

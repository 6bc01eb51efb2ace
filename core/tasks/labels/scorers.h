// The ways in which a label scores the tokens of a text. Each is a callable that holds its weights,
// and gives [labels, tokens] with no softmax and no scale.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/matrix.h"
#include "core/tasks/labels/layers.h"

namespace plume {

// One example. For a protein the tokens are its residues.
struct Text {
  // `tokens` is needed only by the planted scorers. `padding` is empty if there is none.
  explicit Text(Matrix states, std::vector<uint32_t> tokens = {},
                std::vector<uint8_t> padding = {});

  size_t length() const { return states.rows(); }

  Matrix states;    // [tokens, width]
  Matrix channels;  // Their transpose, which every tile of labels multiplies.
  std::vector<uint32_t> tokens;
  std::vector<uint8_t> padding;  // Not 0 where a token is padding.
};

// A label's embedding times a token's state.
struct LinearAttention {
  Matrix operator()(const Text& text, Ids labels) const;

  Embedding label_embedding;
};

// A fixed table, looked up by the token's id.
struct PlantedAttention {
  Matrix operator()(const Text& text, Ids labels) const;

  Matrix table;  // [labels, vocabulary]
};

// That table as a product of factors plus biases, which can be trained.
struct DifferentiablePlantedAttention {
  Matrix operator()(const Text& text, Ids labels) const;

  Embedding token_factors;  // [vocabulary, rank]
  Embedding label_factors;  // [labels, rank]
  Embedding token_bias;     // [vocabulary, 1]
  Embedding label_bias;     // [labels, 1]
};

using Scorer = std::variant<LinearAttention, PlantedAttention, DifferentiablePlantedAttention>;

// What flags and stored heads call each alternative, in the variant's order.
inline constexpr std::array<std::string_view, 3> kScorerNames = {"linear", "planted",
                                                                 "differentiable"};

}  // namespace plume

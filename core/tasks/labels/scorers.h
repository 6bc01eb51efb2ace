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
template <typename Real>
struct TextOf {
  // `tokens` is needed only by the planted scorers. `padding` is empty if there is none.
  explicit TextOf(MatrixOf<Real> states, std::vector<uint32_t> tokens = {},
                  std::vector<uint8_t> padding = {});

  size_t length() const { return states.rows(); }

  MatrixOf<Real> states;    // [tokens, width]
  MatrixOf<Real> channels;  // Their transpose, which every tile of labels multiplies.
  std::vector<uint32_t> tokens;
  std::vector<uint8_t> padding;  // Not 0 where a token is padding.
};

// A label's embedding times a token's state.
template <typename Real>
struct LinearAttentionOf {
  MatrixOf<Real> operator()(const TextOf<Real>& text, Ids labels) const;

  EmbeddingOf<Real> label_embedding;
};

// A fixed table, looked up by the token's id.
template <typename Real>
struct PlantedAttentionOf {
  MatrixOf<Real> operator()(const TextOf<Real>& text, Ids labels) const;

  MatrixOf<Real> table;  // [labels, vocabulary]
};

// That table as a product of factors plus biases, which can be trained.
template <typename Real>
struct DifferentiablePlantedAttentionOf {
  MatrixOf<Real> operator()(const TextOf<Real>& text, Ids labels) const;

  EmbeddingOf<Real> token_factors;  // [vocabulary, rank]
  EmbeddingOf<Real> label_factors;  // [labels, rank]
  EmbeddingOf<Real> token_bias;     // [vocabulary, 1]
  EmbeddingOf<Real> label_bias;     // [labels, 1]
};

template <typename Real>
using ScorerOf = std::variant<LinearAttentionOf<Real>, PlantedAttentionOf<Real>,
                              DifferentiablePlantedAttentionOf<Real>>;

// Heads are in float. Only the tensor protocol has double too.
using Text = TextOf<float>;
using LinearAttention = LinearAttentionOf<float>;
using PlantedAttention = PlantedAttentionOf<float>;
using DifferentiablePlantedAttention = DifferentiablePlantedAttentionOf<float>;
using Scorer = ScorerOf<float>;

// What flags and stored heads call each alternative, in the variant's order.
inline constexpr std::array<std::string_view, 3> kScorerNames = {"linear", "planted",
                                                                 "differentiable"};

}  // namespace plume

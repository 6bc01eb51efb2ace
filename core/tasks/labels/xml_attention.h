// xcube's attention for extreme multi-label classification: each label weighs the tokens in its own
// way. Labels do not affect each other, so most functions take a few of them at a time.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "core/tasks/labels/scorers.h"

namespace plume {

// `weights`, [M, tokens], times `rows`, [tokens, width].
Matrix LinComb(ConstMatrixView rows, ConstMatrixView weights);

// With no weights, the sum of the rows: [1, width].
Matrix LinComb(ConstMatrixView rows);

// 0, 1, ..., count - 1
std::vector<uint32_t> AllIds(size_t count);

struct XmlAttention {
  struct Output {
    Matrix output;      // [labels, width]
    Matrix weights;     // [tokens, labels]
    Matrix confidence;  // [1, labels] for planted attention, and otherwise empty
  };

  size_t label_count() const;

  // [labels, tokens], with what is outside a label's top k at 0. Planted kinds zero padding first.
  Matrix KeptScores(const Text& text, Ids labels) const;

  // Planted attention uses those scores as they are, and the others their softmax. Linear attention
  // zeroes padding only after it, so as in xcube its weights depend on the amount of padding.
  Matrix ToWeights(Matrix kept_scores, const Text& text) const;

  Matrix Weights(const Text& text, Ids labels) const {
    return ToWeights(KeptScores(text, labels), text);
  }

  // For all labels at once.
  Output operator()(const Text& text) const;

  Scorer scorer;
  // The k of KeepTop along the tokens. xcube's are the defaults: none for linear attention, 15 for
  // planted and 30 for differentiable.
  std::optional<size_t> keep;
};

struct LabelAttentionClassifier {
  // One for each label. With `y_range` they are squashed into that range.
  Eigen::VectorXf Logits(const Text& text, Ids labels) const;

  XmlAttention attention;
  ElemWiseLin boost;  // [labels, width]
  Embedding bias;     // [labels, 1]
  std::optional<std::pair<float, float>> y_range;
};

inline float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

}  // namespace plume

// xcube's attention for extreme multi-label classification: each label weighs the tokens in its own
// way. Labels do not affect each other, so most functions take a few of them at a time.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/still_waiting.h"
#include "core/tasks/labels/scorers.h"

namespace plume {

// `weights`, [M, tokens], times `rows`, [tokens, width].
Matrix LinComb(ConstMatrixView rows, ConstMatrixView weights);

// With no weights, the sum of the rows: [1, width].
Matrix LinComb(ConstMatrixView rows);

// The first again, a few rows of `weights` at a time so that it can be given up.
template <typename Real>
absl::StatusOr<MatrixOf<Real>> LinComb(RowMajorView<const Real> rows,
                                       RowMajorView<const Real> weights,
                                       StillWaiting still_waiting);

// 0, 1, ..., count - 1
std::vector<uint32_t> AllIds(size_t count);

template <typename Real>
struct XmlAttentionOf {
  struct Output {
    MatrixOf<Real> output;      // [labels, width]
    MatrixOf<Real> weights;     // [tokens, labels]
    MatrixOf<Real> confidence;  // [1, labels] for planted attention, and otherwise empty
  };

  size_t label_count() const;

  // [labels, tokens], with what is outside a label's top k at 0. Planted kinds zero padding first.
  MatrixOf<Real> KeptScores(const TextOf<Real>& text, Ids labels) const;

  // Planted attention uses those scores as they are, and the others their softmax. Linear attention
  // zeroes padding only after it, so as in xcube its weights depend on the amount of padding.
  MatrixOf<Real> ToWeights(MatrixOf<Real> kept_scores, const TextOf<Real>& text) const;

  MatrixOf<Real> Weights(const TextOf<Real>& text, Ids labels) const {
    return ToWeights(KeptScores(text, labels), text);
  }

  // For all labels at once.
  absl::StatusOr<Output> operator()(const TextOf<Real>& text,
                                    StillWaiting still_waiting = AlwaysWaiting) const;

  ScorerOf<Real> scorer;
  // The k of KeepTop along the tokens. xcube's are the defaults: none for linear attention, 15 for
  // planted and 30 for differentiable.
  std::optional<size_t> keep;
};

using XmlAttention = XmlAttentionOf<float>;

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

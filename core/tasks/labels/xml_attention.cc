#include "core/tasks/labels/xml_attention.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/backend/cpu/kernels/product.h"
#include "core/base/status.h"
#include "core/tasks/labels/selectors.h"

namespace plume {
namespace {

// By scorer.
constexpr std::array<size_t, 3> kDefaultKeep = {SIZE_MAX, 15, 30};
constexpr size_t kLabelsKeptPerToken = 5;

// Rows of a product, or labels, between two checks that it is still wanted.
constexpr size_t kRowsAtOnce = 96;

template <typename Real>
void ZeroPadding(const TextOf<Real>& text, MatrixOf<Real>& per_token) {
  for (size_t p = 0; p < text.padding.size(); ++p) {
    if (text.padding[p] != 0) per_token.col(p).setZero();
  }
}

template <typename Real>
MatrixOf<Real> Scores(const ScorerOf<Real>& scorer, const TextOf<Real>& text, Ids labels) {
  MatrixOf<Real> scores =
      std::visit([&](const auto& score) { return score(text, labels); }, scorer);
  if (!std::holds_alternative<LinearAttentionOf<Real>>(scorer)) ZeroPadding(text, scores);
  return scores;
}

}  // namespace

Matrix LinComb(ConstMatrixView rows, ConstMatrixView weights) { return Product(weights, rows); }

Matrix LinComb(ConstMatrixView rows) {
  return LinComb(rows, View(Matrix(Matrix::Ones(1, rows.rows))));
}

template <typename Real>
absl::StatusOr<MatrixOf<Real>> LinComb(RowMajorView<const Real> rows,
                                       RowMajorView<const Real> weights,
                                       StillWaiting still_waiting) {
  MatrixOf<Real> sums(weights.rows, rows.columns);
  for (size_t first = 0; first < weights.rows; first += kRowsAtOnce) {
    PLUME_RETURN_IF_ERROR(still_waiting());
    const size_t count = std::min(kRowsAtOnce, weights.rows - first);
    sums.middleRows(first, count) = Product(weights.Rows(first, count), rows);
  }
  return sums;
}

template absl::StatusOr<Matrix> LinComb(ConstMatrixView, ConstMatrixView, StillWaiting);
template absl::StatusOr<MatrixOf<double>> LinComb(RowMajorView<const double>,
                                                  RowMajorView<const double>, StillWaiting);

std::vector<uint32_t> AllIds(size_t count) {
  std::vector<uint32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

template <typename Real>
size_t XmlAttentionOf<Real>::label_count() const {
  if (const auto* linear = std::get_if<LinearAttentionOf<Real>>(&scorer)) {
    return linear->label_embedding.weight.rows();
  }
  if (const auto* planted = std::get_if<PlantedAttentionOf<Real>>(&scorer))
    return planted->table.rows();
  return std::get<DifferentiablePlantedAttentionOf<Real>>(scorer).label_factors.weight.rows();
}

template <typename Real>
MatrixOf<Real> XmlAttentionOf<Real>::KeptScores(const TextOf<Real>& text, Ids labels) const {
  MatrixOf<Real> scores = Scores(scorer, text, labels);
  for (size_t i = 0; i < labels.size(); ++i) {
    KeepTop(RowValues(scores, i), keep.value_or(kDefaultKeep[scorer.index()]));
  }
  return scores;
}

template <typename Real>
MatrixOf<Real> XmlAttentionOf<Real>::ToWeights(MatrixOf<Real> kept_scores,
                                               const TextOf<Real>& text) const {
  if (std::holds_alternative<PlantedAttentionOf<Real>>(scorer)) return kept_scores;
  for (size_t i = 0; i < kept_scores.rows(); ++i) Softmax(RowValues(kept_scores, i));
  if (std::holds_alternative<LinearAttentionOf<Real>>(scorer)) ZeroPadding(text, kept_scores);
  return kept_scores;
}

template <typename Real>
auto XmlAttentionOf<Real>::operator()(const TextOf<Real>& text, StillWaiting still_waiting) const
    -> absl::StatusOr<Output> {
  const std::vector<uint32_t> labels = AllIds(label_count());
  MatrixOf<Real> weights(labels.size(), text.length());
  for (size_t first = 0; first < labels.size(); first += kRowsAtOnce) {
    PLUME_RETURN_IF_ERROR(still_waiting());
    const Ids some = Ids(labels).subspan(first, std::min(kRowsAtOnce, labels.size() - first));
    weights.middleRows(first, some.size()) = Weights(text, some);
  }
  Output result = {.weights = Transposed(weights)};
  PLUME_ASSIGN_OR_RETURN(result.output,
                         LinComb<Real>(View(text.states), View(weights), still_waiting));
  if (std::holds_alternative<PlantedAttentionOf<Real>>(scorer)) {
    MatrixOf<Real> by_token = Transposed(Scores(scorer, text, labels));
    for (size_t p = 0; p < text.length(); ++p) KeepTop(RowValues(by_token, p), kLabelsKeptPerToken);
    result.confidence =
        Product(View(MatrixOf<Real>(MatrixOf<Real>::Ones(1, text.length()))), View(by_token));
  }
  return result;
}

template struct XmlAttentionOf<float>;
template struct XmlAttentionOf<double>;

Eigen::VectorXf LabelAttentionClassifier::Logits(const Text& text, Ids labels) const {
  std::optional<Text> zeroed;
  if (!text.padding.empty()) {
    Matrix channels = text.channels;
    ZeroPadding(text, channels);
    zeroed.emplace(Transposed(channels), text.tokens, text.padding);
  }
  const Text& input = zeroed ? *zeroed : text;
  const Matrix boosted =
      boost(LinComb(View(input.states), View(attention.Weights(input, labels))), labels);
  Eigen::VectorXf logits = bias(labels).col(0);
  for (size_t i = 0; i < labels.size(); ++i) {
    logits[i] += boosted.row(i).sum();
    if (y_range) logits[i] = std::lerp(y_range->first, y_range->second, Sigmoid(logits[i]));
  }
  return logits;
}

}  // namespace plume

#include "core/tasks/labels/xml_attention.h"

#include <array>
#include <numeric>

#include "core/backend/cpu/kernels/product.h"
#include "core/tasks/labels/selectors.h"

namespace plume {
namespace {

// By scorer.
constexpr std::array<size_t, 3> kDefaultKeep = {SIZE_MAX, 15, 30};
constexpr size_t kLabelsKeptPerToken = 5;

void ZeroPadding(const Text& text, Matrix& per_token) {
  for (size_t p = 0; p < text.padding.size(); ++p) {
    if (text.padding[p] != 0) per_token.col(p).setZero();
  }
}

Matrix Scores(const Scorer& scorer, const Text& text, Ids labels) {
  Matrix scores = std::visit([&](const auto& score) { return score(text, labels); }, scorer);
  if (!std::holds_alternative<LinearAttention>(scorer)) ZeroPadding(text, scores);
  return scores;
}

}  // namespace

Matrix LinComb(ConstMatrixView rows, ConstMatrixView weights) { return Product(weights, rows); }

Matrix LinComb(ConstMatrixView rows) {
  return LinComb(rows, View(Matrix(Matrix::Ones(1, rows.rows))));
}

std::vector<uint32_t> AllIds(size_t count) {
  std::vector<uint32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

size_t XmlAttention::label_count() const {
  if (const auto* linear = std::get_if<LinearAttention>(&scorer)) {
    return linear->label_embedding.weight.rows();
  }
  if (const auto* planted = std::get_if<PlantedAttention>(&scorer)) return planted->table.rows();
  return std::get<DifferentiablePlantedAttention>(scorer).label_factors.weight.rows();
}

Matrix XmlAttention::KeptScores(const Text& text, Ids labels) const {
  Matrix scores = Scores(scorer, text, labels);
  for (size_t i = 0; i < labels.size(); ++i) {
    KeepTop(RowValues(scores, i), keep.value_or(kDefaultKeep[scorer.index()]));
  }
  return scores;
}

Matrix XmlAttention::ToWeights(Matrix kept_scores, const Text& text) const {
  if (std::holds_alternative<PlantedAttention>(scorer)) return kept_scores;
  for (size_t i = 0; i < kept_scores.rows(); ++i) Softmax(RowValues(kept_scores, i));
  if (std::holds_alternative<LinearAttention>(scorer)) ZeroPadding(text, kept_scores);
  return kept_scores;
}

XmlAttention::Output XmlAttention::operator()(const Text& text) const {
  const std::vector<uint32_t> labels = AllIds(label_count());
  const Matrix weights = Weights(text, labels);
  Output result = {LinComb(View(text.states), View(weights)), Transposed(weights)};
  if (std::holds_alternative<PlantedAttention>(scorer)) {
    Matrix by_token = Transposed(Scores(scorer, text, labels));
    for (size_t p = 0; p < text.length(); ++p) KeepTop(RowValues(by_token, p), kLabelsKeptPerToken);
    result.confidence = LinComb(View(by_token));
  }
  return result;
}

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

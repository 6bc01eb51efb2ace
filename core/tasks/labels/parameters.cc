#include "core/tasks/labels/parameters.h"

#include <algorithm>
#include <cmath>

#include "core/backend/cpu/kernels/product.h"

namespace plume {
namespace {

using Role = Parameter::Role;

// Back through softmax and KeepTop. `pull` is the gradient for the weights.
Matrix ScoreGradients(Matrix pull, const Matrix& weights, const Matrix& kept_scores, bool sparse) {
  for (size_t i = 0; i < pull.rows(); ++i) {
    pull.row(i) = weights.row(i).array() * (pull.row(i).array() - pull.row(i).dot(weights.row(i)));
  }
  if (sparse) pull = (kept_scores.array() == 0).select(0, pull);
  return pull;
}

void AddFactorGradients(const DifferentiablePlantedAttention& scorer, const Text& text, Ids labels,
                        const Matrix& scores, std::span<Matrix> gradients) {
  const Matrix by_token = Product(View(Transposed(scores)), View(scorer.label_factors(labels)));
  const Matrix totals = LinComb(View(scores));
  for (size_t p = 0; p < text.length(); ++p) {
    gradients[0].row(text.tokens[p]) += by_token.row(p);
    gradients[2](text.tokens[p], 0) += totals(0, p);
  }
  gradients[1] += Product(View(scores), View(scorer.token_factors(text.tokens)));
  gradients[3] += scores.rowwise().sum();
}

}  // namespace

std::vector<Parameter> ParametersOf(LabelAttentionClassifier& classifier) {
  std::vector<Parameter> all = {{"label_bias", &classifier.bias.weight, Role::kBias},
                                {"boost.weight", &classifier.boost.weight, Role::kBoost}};
  Scorer& scorer = classifier.attention.scorer;
  if (auto* linear = std::get_if<LinearAttention>(&scorer)) {
    all.push_back({"attention.label_embedding", &linear->label_embedding.weight, Role::kAttention});
  } else if (auto* planted = std::get_if<PlantedAttention>(&scorer)) {
    all.push_back({"attention.table", &planted->table, Role::kFixed});
  } else {
    auto& factors = std::get<DifferentiablePlantedAttention>(scorer);
    all.insert(all.end(),
               {{"attention.token_factors", &factors.token_factors.weight, Role::kAttention, false},
                {"attention.label_factors", &factors.label_factors.weight, Role::kAttention},
                {"attention.token_bias", &factors.token_bias.weight, Role::kAttention, false},
                {"attention.label_bias", &factors.label_bias.weight, Role::kAttention}});
  }
  return all;
}

Gradients ZeroGradients(std::span<const Parameter> parameters, size_t labels) {
  Gradients gradients;
  for (const auto& [name, values, role, per_label] : parameters) {
    const size_t rows = per_label ? labels : values->rows();
    gradients.emplace_back(Matrix::Zero(role == Role::kFixed ? 0 : rows, values->cols()));
  }
  return gradients;
}

double AddGradients(const LabelAttentionClassifier& classifier, const Text& text, Ids labels,
                    std::span<const Target> targets, Gradients& gradients) {
  const XmlAttention& attention = classifier.attention;
  const Matrix kept_scores = attention.KeptScores(text, labels);
  const Matrix weights = attention.ToWeights(kept_scores, text);
  const Matrix pooled = LinComb(View(text.states), View(weights));

  double loss = 0;
  Matrix for_pooled(pooled.rows(), pooled.cols());
  for (size_t i = 0; i < labels.size(); ++i) {
    const auto boost = classifier.boost.weight.row(labels[i]);
    const float logit = boost.dot(pooled.row(i)) + classifier.bias.weight(labels[i], 0);
    const auto [present, weight] = targets[i];
    const float wrongness = present ? -logit : logit;
    loss += weight * (std::max(wrongness, 0.0F) + std::log1p(std::exp(-std::abs(logit))));
    // The floor keeps slow subnormal numbers out of the products.
    const float error = (present ? -weight : weight) * Sigmoid(std::max(wrongness, -20.0F));
    gradients[0](i, 0) += error;
    gradients[1].row(i) += error * pooled.row(i);
    for_pooled.row(i) = error * boost;
  }
  if (std::holds_alternative<PlantedAttention>(attention.scorer)) return loss;

  const auto* factors = std::get_if<DifferentiablePlantedAttention>(&attention.scorer);
  const Matrix scores =
      ScoreGradients(Product(View(for_pooled), View(text.channels)), weights, kept_scores,
                     factors != nullptr || attention.keep.has_value());
  if (factors != nullptr) {
    AddFactorGradients(*factors, text, labels, scores, std::span(gradients).subspan(2));
  } else {
    gradients[2] += Product(View(scores), View(text.states));
  }
  return loss;
}

}  // namespace plume

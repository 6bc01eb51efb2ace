#include "core/tasks/labels/scorers.h"

#include <utility>

#include "core/backend/cpu/kernels/product.h"

namespace plume {

Text::Text(Matrix states, std::vector<uint32_t> tokens, std::vector<uint8_t> padding)
    : states(std::move(states)),
      channels(Transposed(this->states)),
      tokens(std::move(tokens)),
      padding(std::move(padding)) {}

Matrix LinearAttention::operator()(const Text& text, Ids labels) const {
  return Product(View(label_embedding(labels)), View(text.channels));
}

Matrix PlantedAttention::operator()(const Text& text, Ids labels) const {
  Matrix scores(labels.size(), text.length());
  for (size_t i = 0; i < labels.size(); ++i) {
    for (size_t p = 0; p < text.length(); ++p) scores(i, p) = table(labels[i], text.tokens[p]);
  }
  return scores;
}

Matrix DifferentiablePlantedAttention::operator()(const Text& text, Ids labels) const {
  Matrix scores =
      Product(View(label_factors(labels)), View(Transposed(token_factors(text.tokens))));
  scores.rowwise() += token_bias(text.tokens).col(0).transpose();
  scores.colwise() += label_bias(labels).col(0);
  return scores;
}

}  // namespace plume

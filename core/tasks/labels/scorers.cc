#include "core/tasks/labels/scorers.h"

#include <utility>

#include "core/backend/cpu/kernels/product.h"

namespace plume {

template <typename Real>
TextOf<Real>::TextOf(MatrixOf<Real> states, std::vector<uint32_t> tokens,
                     std::vector<uint8_t> padding)
    : states(std::move(states)),
      channels(Transposed(this->states)),
      tokens(std::move(tokens)),
      padding(std::move(padding)) {}

template <typename Real>
MatrixOf<Real> LinearAttentionOf<Real>::operator()(const TextOf<Real>& text, Ids labels) const {
  return Product(View(label_embedding(labels)), View(text.channels));
}

template <typename Real>
MatrixOf<Real> PlantedAttentionOf<Real>::operator()(const TextOf<Real>& text, Ids labels) const {
  MatrixOf<Real> scores(labels.size(), text.length());
  for (size_t i = 0; i < labels.size(); ++i) {
    for (size_t p = 0; p < text.length(); ++p) scores(i, p) = table(labels[i], text.tokens[p]);
  }
  return scores;
}

template <typename Real>
MatrixOf<Real> DifferentiablePlantedAttentionOf<Real>::operator()(const TextOf<Real>& text,
                                                                  Ids labels) const {
  MatrixOf<Real> scores =
      Product(View(label_factors(labels)), View(Transposed(token_factors(text.tokens))));
  scores.rowwise() += token_bias(text.tokens).col(0).transpose();
  scores.colwise() += label_bias(labels).col(0);
  return scores;
}

template struct TextOf<float>;
template struct TextOf<double>;
template struct LinearAttentionOf<float>;
template struct LinearAttentionOf<double>;
template struct PlantedAttentionOf<float>;
template struct PlantedAttentionOf<double>;
template struct DifferentiablePlantedAttentionOf<float>;
template struct DifferentiablePlantedAttentionOf<double>;

}  // namespace plume

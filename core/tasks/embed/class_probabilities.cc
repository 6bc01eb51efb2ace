#include "core/tasks/embed/class_probabilities.h"

#include "core/tasks/labels/selectors.h"
#include "core/tasks/labels/xml_attention.h"

namespace plume {

Matrix ClassProbabilities(const Matrix& logits, Link link) {
  if (link == Link::kSigmoid) return logits.unaryExpr(&Sigmoid);
  Matrix probabilities = logits;
  for (size_t row = 0; row < logits.rows(); ++row) Softmax(RowValues(probabilities, row));
  return probabilities;
}

}  // namespace plume

#include "core/tasks/labels/optimiser.h"

#include <cmath>

namespace plume {

Adam::Adam(Matrix& values, float learning_rate, float l2)
    : values_(&values),
      learning_rate_(learning_rate),
      l2_(l2),
      mean_(Matrix::Zero(values.rows(), values.cols())),
      square_(mean_),
      steps_(values.rows()) {}

void Adam::Step(size_t row, std::span<const float> gradient, float gradient_scale) {
  constexpr float kMeanMemory = 0.9F;
  constexpr float kSquareMemory = 0.999F;
  constexpr float kEpsilon = 1e-8F;
  const auto steps = static_cast<float>(++steps_[row]);
  const Eigen::RowVectorXf pull =
      gradient_scale * Eigen::RowVectorXf::Map(gradient.data(), gradient.size()) +
      l2_ * values_->row(row);
  mean_.row(row) = kMeanMemory * mean_.row(row) + (1 - kMeanMemory) * pull;
  square_.row(row) = kSquareMemory * square_.row(row) + (1 - kSquareMemory) * pull.cwiseAbs2();
  const auto size = (square_.row(row).array() / (1 - std::pow(kSquareMemory, steps))).sqrt();
  values_->row(row).array() -= learning_rate_ / (1 - std::pow(kMeanMemory, steps)) *
                               mean_.row(row).array() / (size + kEpsilon);
}

}  // namespace plume

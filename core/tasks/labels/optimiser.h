#pragma once

#include <span>
#include <vector>

#include "core/base/matrix.h"

namespace plume {

// Adam, for a matrix of which a step may touch only some rows. Each row counts its own steps.
class Adam {
 public:
  // `l2` is the weight of half the squared norm in the loss. `values` must outlive the optimiser.
  Adam(Matrix& values, float learning_rate, float l2);

  // Different rows may be updated at the same time.
  void Step(size_t row, std::span<const float> gradient, float gradient_scale);

 private:
  Matrix* values_;
  float learning_rate_;
  float l2_;
  Matrix mean_;
  Matrix square_;
  std::vector<int> steps_;
};

}  // namespace plume

#pragma once

#include <vector>

namespace plume {

// A logistic regression on the symmetrised, product-corrected attention map of each head.
struct ContactHead {
  std::vector<float> weights;  // [layers * heads], layer by layer.
  float bias = 0;
};

}  // namespace plume

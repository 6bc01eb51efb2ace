#pragma once

#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

namespace plume {

// A row-major array whose rank is known only at run time.
template <typename Real>
struct NdArray {
  std::vector<size_t> shape;
  std::vector<Real> values;

  // Elements from one index of `axis` to the next.
  size_t Stride(size_t axis) const {
    return std::accumulate(shape.begin() + static_cast<ptrdiff_t>(axis) + 1, shape.end(), size_t{1},
                           std::multiplies<>());
  }
};

}  // namespace plume

#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

namespace plume {

template <size_t kRank>
using Shape = std::array<size_t, kRank>;

// A read-only array that someone else owns. Strides count elements, and may be 0 or negative.
template <typename T, size_t kRank>
struct TensorView {
  const T* data = nullptr;
  Shape<kRank> shape = {};
  std::array<ptrdiff_t, kRank> strides = RowMajorStrides(shape);

  static std::array<ptrdiff_t, kRank> RowMajorStrides(const Shape<kRank>& shape) {
    std::array<ptrdiff_t, kRank> strides = {};
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), size_t{1},
                        std::multiplies<>());
    return strides;
  }

  template <typename... Index>
    requires(sizeof...(Index) == kRank)
  const T& operator()(Index... indices) const {
    size_t axis = 0;
    ptrdiff_t offset = 0;
    ((offset += static_cast<ptrdiff_t>(indices) * strides[axis++]), ...);
    return data[offset];
  }
};

// A row-major array that owns its values.
template <typename T, size_t kRank>
struct Tensor {
  Shape<kRank> shape = {};
  std::vector<T> values =
      std::vector<T>(std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>()));

  TensorView<T, kRank> view() const { return {values.data(), shape}; }

  template <typename... Index>
    requires(sizeof...(Index) == kRank)
  T& operator()(Index... indices) {
    size_t axis = 0;
    size_t offset = 0;
    ((offset = offset * shape[axis++] + indices), ...);
    return values[offset];
  }
};

}  // namespace plume

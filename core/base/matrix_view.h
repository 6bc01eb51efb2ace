#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

namespace plume {

constexpr size_t DivideUp(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t RoundUp(size_t value, size_t step) { return DivideUp(value, step) * step; }

// A row-major matrix that someone else owns. Kernels take these rather than Eigen types, which must
// not be shared between files compiled for different instruction sets.
template <typename T>
struct RowMajorView {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  size_t stride = columns;  // Elements from one row to the next.

  T* Row(size_t row) const { return data + row * stride; }

  RowMajorView Rows(size_t first, size_t count) const {
    return {Row(first), count, columns, stride};
  }

  RowMajorView Columns(size_t first, size_t count) const {
    return {data + first, rows, count, stride};
  }

  operator RowMajorView<const T>() const  // NOLINT(google-explicit-constructor)
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns, stride};
  }
};

using MatrixView = RowMajorView<float>;
using ConstMatrixView = RowMajorView<const float>;

inline void CopyRows(ConstMatrixView from, MatrixView to) {
  for (size_t row = 0; row < from.rows; ++row)
    std::memmove(to.Row(row), from.Row(row), from.columns * sizeof(float));
}

}  // namespace plume

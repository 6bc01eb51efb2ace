#pragma once

#include <Eigen/Core>

#include <span>
#include "core/base/matrix_view.h"

namespace plume {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline MatrixView View(Matrix& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.rows()), static_cast<size_t>(matrix.cols())};
}

inline ConstMatrixView View(const Matrix& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.rows()), static_cast<size_t>(matrix.cols())};
}

inline std::span<float> Values(Matrix& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.size())};
}

inline std::span<const float> Values(const Matrix& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.size())};
}

inline std::span<float> RowValues(Matrix& matrix, size_t row) {
  return Values(matrix).subspan(row * matrix.cols(), matrix.cols());
}

inline Matrix CopyOf(ConstMatrixView view) {
  return Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>(
      view.data, view.rows, view.columns, Eigen::OuterStride<>(view.stride));
}

}  // namespace plume

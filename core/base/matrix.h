#pragma once

#include <Eigen/Core>

#include <span>
#include "core/base/matrix_view.h"

namespace plume {

template <typename Real>
using MatrixOf = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix = MatrixOf<float>;

template <typename Real>
RowMajorView<Real> View(MatrixOf<Real>& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.rows()), static_cast<size_t>(matrix.cols())};
}

template <typename Real>
RowMajorView<const Real> View(const MatrixOf<Real>& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.rows()), static_cast<size_t>(matrix.cols())};
}

template <typename Real>
std::span<Real> Values(MatrixOf<Real>& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.size())};
}

template <typename Real>
std::span<const Real> Values(const MatrixOf<Real>& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.size())};
}

template <typename Real>
std::span<Real> RowValues(MatrixOf<Real>& matrix, size_t row) {
  return Values(matrix).subspan(row * matrix.cols(), matrix.cols());
}

inline Matrix CopyOf(ConstMatrixView view) {
  return Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>(
      view.data, view.rows, view.columns, Eigen::OuterStride<>(view.stride));
}

}  // namespace plume

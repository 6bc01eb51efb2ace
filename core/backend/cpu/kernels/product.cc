#include "core/backend/cpu/kernels/product.h"

#include <algorithm>

#include "absl/log/check.h"
#include "core/backend/cpu/kernels/matmul.h"

namespace plume {

Matrix Product(ConstMatrixView a, ConstMatrixView b) {
  CHECK_EQ(a.columns, b.rows);
  if (b.rows == 0) return Matrix::Zero(a.rows, b.columns);
  Matrix out(a.rows, b.columns);
  for (size_t column = 0; column < b.columns; column += kMaxBlockColumns) {
    const size_t count = std::min(kMaxBlockColumns, b.columns - column);
    MultiplyBlock(a, b.Columns(column, count), View(out).Columns(column, count));
  }
  return out;
}

MatrixOf<double> Product(RowMajorView<const double> a, RowMajorView<const double> b) {
  CHECK_EQ(a.columns, b.rows);
  MatrixOf<double> out = MatrixOf<double>::Zero(a.rows, b.columns);
  for (size_t row = 0; row < a.rows; ++row) {
    for (size_t k = 0; k < b.rows; ++k)
      out.row(row) += a.Row(row)[k] * Eigen::RowVectorXd::Map(b.Row(k), b.columns);
  }
  return out;
}

template <typename Real>
MatrixOf<Real> Transposed(const MatrixOf<Real>& matrix) {
  // A cache line of each new row at a time.
  constexpr Eigen::Index kBand = 16;
  MatrixOf<Real> out(matrix.cols(), matrix.rows());
  for (Eigen::Index row = 0; row < matrix.rows(); row += kBand) {
    const Eigen::Index count = std::min(kBand, matrix.rows() - row);
    out.middleCols(row, count) = matrix.middleRows(row, count).transpose();
  }
  return out;
}

template Matrix Transposed(const Matrix&);
template MatrixOf<double> Transposed(const MatrixOf<double>&);

}  // namespace plume

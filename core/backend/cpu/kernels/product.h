// Products of matrices that change, and so are not worth packing as a Linear is.
#pragma once

#include "core/base/matrix.h"

namespace plume {

// a b, on the calling thread. A row's bits do not depend on the other rows of `a`.
Matrix Product(ConstMatrixView a, ConstMatrixView b);

MatrixOf<double> Product(RowMajorView<const double> a, RowMajorView<const double> b);

template <typename Real>
MatrixOf<Real> Transposed(const MatrixOf<Real>& matrix);

}  // namespace plume

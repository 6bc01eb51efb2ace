// Products of matrices that change, and so are not worth packing as a Linear is.
#pragma once

#include "core/base/matrix.h"

namespace plume {

// a b, on the calling thread. A row's bits do not depend on the other rows of `a`.
Matrix Product(ConstMatrixView a, ConstMatrixView b);

Matrix Transposed(const Matrix& matrix);

}  // namespace plume

#pragma once

#include <vector>

#include "core/base/matrix_view.h"
#include "core/base/thread_pool.h"

namespace plume {

struct LayerNorm {
  std::vector<float> gamma;
  std::vector<float> beta;
  float epsilon = 0;

  // Normalises each row. `out` may be `x`. A row whose variance overflows becomes NaN.
  void Apply(ConstMatrixView x, MatrixView out, ThreadPool& pool) const;

  // On the calling thread.
  void Apply(ConstMatrixView x, MatrixView out) const;
};

}  // namespace plume

#pragma once

#include "core/base/matrix_view.h"
#include "core/base/thread_pool.h"

namespace plume {

// SwiGLU. Overwrites the left half of each row with silu(left) * right, and returns that half.
MatrixView ApplySwiGlu(MatrixView gate_and_value, ThreadPool& pool);

}  // namespace plume

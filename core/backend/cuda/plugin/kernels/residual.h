// Kernels on the residual stream, which is float32. Its width is a multiple of 8.
#pragma once

#include <cuda_runtime.h>

#include "core/backend/cuda/plugin/kernels/tables.h"

namespace plume::cuda {

inline constexpr int kWidestModel = 5120;

// `positions` may be null.
void Embed(const TokenRow* tokens, const float* table, const float* positions, Rows<float> x,
           cudaStream_t stream);

// x += branch, if there is one. Then y = norm(x), or x = norm(x) if there is no y.
void AddAndNorm(Rows<float> x, const __half* branch, const Norm& norm, __half* y,
                cudaStream_t stream);

struct RowSum {
  Sequence sequence;
  double* sum;  // [width]
};

// `weights` has one for each row of x. The order of a sum depends only on the sequence's length.
void SumRows(List<const RowSum> sums, Rows<float> x, const double* weights, cudaStream_t stream);

// The listed rows of x, one after the other.
void GatherRows(List<const int> rows, Rows<float> x, __half* y, cudaStream_t stream);

}  // namespace plume::cuda

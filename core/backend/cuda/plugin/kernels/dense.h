// What dense layers need besides cuBLASLt.
#pragma once

#include <cuda_runtime.h>

#include "core/backend/cuda/plugin/kernels/tables.h"

namespace plume::cuda {

// In place, and by the error function. The tanh form of cuBLASLt's epilogue is not close enough.
void Gelu(Rows<__half> values, cudaStream_t stream);

// The first half of each row, its gate, becomes silu(gate) times the second half.
void SwiGlu(Rows<__half> values, cudaStream_t stream);

// For layers with few rows or outputs, in float32. `rows` picks those of x; if its data is null
// they are the first ones.
void SmallLinear(const LinearOf<float>& layer, const float* x, List<const int> rows, bool tanh,
                 float* y, cudaStream_t stream);

// to[row_places[i], column_places[j]] = from[i, j]
void PlaceWeights(Rows<const float> from, const int* row_places, const int* column_places,
                  Rows<__half> to, cudaStream_t stream);

}  // namespace plume::cuda

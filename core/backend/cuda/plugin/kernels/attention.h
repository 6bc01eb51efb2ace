#pragma once

#include <cuda_runtime.h>

#include "core/backend/cuda/plugin/kernels/heads.h"

namespace plume::cuda {

// Fills in the turns, from a frequency for each pair of a head's channels.
void ComputeTurns(const Heads& heads, const float* frequencies, int positions, cudaStream_t stream);

// A layer norm over all heads of the queries (part 0) or the keys (1). Its weights are 0 for
// padding.
void NormProjection(const Heads& heads, int part, const Norm& norm, cudaStream_t stream);

// Queries are rotated as they are loaded.
void RotateKeys(const Heads& heads, const TokenRow* tokens, cudaStream_t stream);

// `mixed` is [rows, width]. Memory is linear in a sequence's length.
void Attend(const Heads& heads, List<const Tile> tiles, __half* mixed, cudaStream_t stream);

}  // namespace plume::cuda

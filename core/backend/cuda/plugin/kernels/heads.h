#pragma once

#include <cuda_runtime.h>

#include <array>

#include "core/backend/cuda/plugin/kernels/tables.h"

namespace plume::cuda {

// Those that have kernels. A head of any other size is padded with zeros to the next.
inline constexpr std::array kHeadSizes = {16, 24, 32, 64, 128};

constexpr int kAttentionWarps = 4;

// Of 16 queries, in one warp.
__host__ __device__ constexpr int RowTilesFor(int head_size) { return head_size == 64 ? 2 : 1; }

struct HeadShape {
  int count = 0;
  int true_size = 0;
  int size = 0;  // With the padding.

  __host__ __device__ int width() const { return count * size; }
  int queries_per_tile() const { return kAttentionWarps * RowTilesFor(size) * 16; }
};

// One layer's projections of a batch. In a query or a key, the two channels that rotate together
// are neighbours, so that they share a register.
struct Heads {
  HeadShape shape;
  int rows = 0;
  __half* projected = nullptr;  // [rows, 3 * width]: queries, keys and values
  float2* turns = nullptr;      // [positions, size / 2]: cosine and sine
  float* log_sums = nullptr;    // [heads, rows], with which contacts redo the softmax; or null
};

}  // namespace plume::cuda

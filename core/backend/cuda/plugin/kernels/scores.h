// Queries times keys on tensor cores, for attention and for contacts.
//
// In an mma fragment, lane l holds rows l/4 and l/4 + 8 and columns 2(l%4) and 2(l%4) + 1. Of the
// four floats of a result, [0] and [1] are in the upper row. A result's layout is also that of a
// left operand, so probabilities go from one product to the next without leaving the registers.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "core/backend/cuda/plugin/kernels/heads.h"
#include "core/backend/cuda/plugin/kernels/launch.h"
#include "core/backend/cuda/plugin/kernels/ptx.h"

namespace plume::cuda {

constexpr int kAttentionThreads = kAttentionWarps * 32;

template <int kHeadSize>
struct Tiling {
  static constexpr int kHead = kHeadSize;
  static constexpr int kChunks = kHead / 8;            // Of 16 bytes, in one head's vector.
  static constexpr int kSteps = DivideUp(kChunks, 2);  // Of 16 channels. 24 is padded to 32.
  static constexpr int kStride = (kChunks | 1) * 8;    // Odd in chunks: no bank conflicts.
  static constexpr int kRowTiles = RowTilesFor(kHead);
  // In one step of the loop. Two steps' keys and values must fit 48 KiB of shared memory.
  static constexpr int kKeys = kHead > 64 ? 32 : 64;

  using Queries = uint32_t[kRowTiles][kSteps][4];
  using Scores = float[kRowTiles][kKeys / 8][4];

  __device__ static int FirstQueryOfWarp(const Tile& tile) {
    return tile.first_query + threadIdx.x / 32 * kRowTiles * 16;
  }
};

// Calls `use` with the Tiling of that size.
template <size_t kIndex = 0, typename Use>
void WithTiling(int head_size, const Use& use) {
  if constexpr (kIndex < kHeadSizes.size()) {
    if (head_size == kHeadSizes[kIndex]) return use(Tiling<kHeadSizes[kIndex]>());
    WithTiling<kIndex + 1>(head_size, use);
  }
}

// With log2(e), so that the softmax can use powers of two.
inline float QueryScale(const HeadShape& shape) {
  return std::numbers::log2e / std::sqrt(shape.true_size);
}

__device__ inline uint32_t Bits(__half2 pair) {
  uint32_t bits;
  memcpy(&bits, &pair, sizeof(bits));
  return bits;
}

// `turn` is a cosine and a sine.
__device__ inline __half2 Rotate(__half2 pair, float2 turn, float scale) {
  const float2 u = __half22float2(pair);
  return __floats2half2_rn((u.x * turn.x - u.y * turn.y) * scale,
                           (u.y * turn.x + u.x * turn.y) * scale);
}

// Rows past the end repeat the last one. They are never the next sequence's, whose NaN would
// survive a weight of zero.
template <typename T>
__device__ void StartCopy(__half* tile, const __half* source, int stride, int first, int tokens) {
  constexpr int kCopies = T::kKeys * T::kChunks;
#pragma unroll
  for (int start = 0; start < kCopies; start += kAttentionThreads) {
    const unsigned i = start + threadIdx.x;
    if (start + kAttentionThreads > kCopies && i >= kCopies) break;
    const int row = i / T::kChunks;
    const int column = i % T::kChunks * 8;
    StartCopy8(&tile[row * T::kStride + column],
               &source[min(first + row, tokens - 1) * stride + column]);
  }
}

// Rotated and scaled.
template <typename T>
__device__ void LoadQueries(typename T::Queries& q, const __half* source, int stride,
                            const float2* turns, float scale, int first, int tokens) {
  const int lane = Lane();
#pragma unroll
  for (int r = 0; r < 2 * T::kRowTiles; ++r) {
    const int position = min(first + r * 8 + lane / 4, tokens - 1);
    const auto* pairs = reinterpret_cast<const __half2*>(&source[position * stride]);
#pragma unroll
    for (int chunk = 0; chunk < 2 * T::kSteps; ++chunk) {
      const int i = chunk * 4 + lane % 4;
      q[r / 2][chunk / 2][chunk % 2 * 2 + r % 2] =
          chunk < T::kChunks ? Bits(Rotate(pairs[i], turns[position * (T::kHead / 2) + i], scale))
                             : 0;
    }
  }
}

// For the first kGroups groups of 16 keys.
template <typename T, int kGroups>
__device__ void Score(typename T::Scores& s, const typename T::Queries& q, const __half* keys) {
  const int lane = Lane();
#pragma unroll
  for (int step = 0; step < T::kSteps; ++step) {
    const int chunk = min(2 * step + lane / 8 % 2, T::kChunks - 1);  // Padding meets zeros in q.
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      uint32_t k[4];
      LoadMatrices(k, &keys[(group * 16 + lane / 16 * 8 + lane % 8) * T::kStride + chunk * 8]);
#pragma unroll
      for (int m = 0; m < T::kRowTiles; ++m) {
        Mma(s[m][2 * group], q[m][step], k[0], k[1]);
        Mma(s[m][2 * group + 1], q[m][step], k[2], k[3]);
      }
    }
  }
}

}  // namespace plume::cuda

// Contacts without keeping any head's map.
//
// With M a head's map between residues, S = M + M^T, r its row sums and Z their total, the head
// adds w (S - r r^T / Z) to the logits. So one matrix sums w M over all heads, and each keeps r.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "core/backend/cuda/plugin/kernels/heads.h"
#include "core/backend/encoder_input.h"

namespace plume::cuda {

// r is summed in fixed point: integer atomics give the same bits in any order, float ones do not.
using Fixed = unsigned long long;  // NOLINT(google-runtime-int): atomicAdd takes no other.

__host__ __device__ constexpr int MapStride(int tokens) { return (tokens + 7) / 8 * 8; }

struct WeightedHead {
  int head;
  float weight;
};

struct MappedSequence {
  Sequence sequence;
  int first_token;  // Among those of the MapSums.
  int first_value;  // Of its map, which is [tokens, MapStride(tokens)].
  float* result;    // Probabilities, [residues, residues], or features, [all heads, pairs].
  List<const ResiduePair> pairs;
};

// For those of a batch's sequences that want contacts, or for those that want features.
struct MapSums {
  List<const MappedSequence> sequences;
  List<const Tile> tiles;
  int longest = 0;
  size_t values = 0;
  float* maps = nullptr;
  Rows<Fixed> row_sums;      // [heads, tokens]
  float* factors = nullptr;  // Likewise.
};

void Clear(const MapSums& sums, cudaStream_t stream);

// Adds these heads of a layer that has been attended to. They are rows `first` on of the row sums.
void AddMaps(const MapSums& sums, const Heads& heads, List<const WeightedHead> added, int first,
             cudaStream_t stream);

// After all of `added` have been. The probabilities are exactly symmetric.
void WriteProbabilities(const MapSums& sums, const WeightedHead* added, float bias,
                        cudaStream_t stream);

// After a single head has been added: its logits are that row of the features.
void WriteFeatures(const MapSums& sums, const WeightedHead* added, int row, cudaStream_t stream);

}  // namespace plume::cuda

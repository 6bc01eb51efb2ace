#pragma once

#include <cstddef>

#include "core/base/matrix_view.h"

namespace plume {

// Queries are worked through in blocks of this many, which bounds memory by the number of keys.
inline constexpr size_t kQueryBlock = 64;

// One head of one sequence: a block of its queries, and all keys and values. Each is [rows, head
// width].
struct AttentionHead {
  ConstMatrixView queries;
  ConstMatrixView keys;
  ConstMatrixView values;
};

// Sums over one query block's part of the attention map, for those who need the map itself.
// The first and last token (<cls> and <eos>) count as 0, both as queries and as keys.
struct MapSums {
  float weight;
  float* weighted_map;  // [tokens][kQueryBlock]: (key, query) += weight * attention.
  float* per_key;       // [tokens]: += the sum over this block's queries.
  float* per_query;     // [kQueryBlock]: = the sum over all keys.
};

// Writes softmax(q k^T / sqrt(head width)) v to `out`, which may be the queries themselves. `sums`
// may be null, and does not affect `out`. `first_query` is the block's place among the tokens.
void AttendBlock(const AttentionHead& head, size_t first_query, MatrixView out,
                 const MapSums* sums);

}  // namespace plume

// Embeds how far along the chain one residue is from another.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/tensor.h"

namespace plume {

inline constexpr int64_t kMaxRelativePosition = 32;

// A row for each offset from -32 to 32, after row 0, which is padding and is never read.
inline constexpr size_t kRelativePositionRows = 2 * kMaxRelativePosition + 2;

// clamp(key - query, -32, 32) + 33, for any two numbers.
size_t RelativePositionRow(int64_t query, int64_t key);

// `query` is [N], `key` is [N, K] and `table` is [66, D]. Gives [N, K, D]. Real is float or double.
template <typename Real>
absl::StatusOr<Tensor<Real, 3>> RelativePositionEmbedding(TensorView<int64_t, 1> query,
                                                          TensorView<int64_t, 2> key,
                                                          TensorView<Real, 2> table);

}  // namespace plume

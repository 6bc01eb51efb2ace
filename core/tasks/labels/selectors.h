// xcube's ways to keep only the highest scores. Real is float or double. A negative axis counts
// from the last, and NaN is refused, since it has no place in an order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "core/base/still_waiting.h"
#include "core/tasks/labels/nd_array.h"

namespace plume {

inline constexpr size_t kDefaultSplitSize = 500;

// Zeroes what is below entry k of the descending order: k + 1 values survive, and any that tie.
template <typename Real>
void KeepTop(std::span<Real> values, size_t k);

template <typename Real>
void Softmax(std::span<Real> values);

struct SortAxes {
  int64_t sort_axis = 0;
  int64_t split_axis = 0;
  size_t split_size = kDefaultSplitSize;
};

// Sorts along one axis. If the array is split along that same axis, each piece is sorted apart,
// except in a vector.
template <typename Real>
absl::StatusOr<NdArray<Real>> SplitSort(NdArray<Real> x, const SortAxes& axes,
                                        bool descending = false,
                                        StillWaiting still_waiting = AlwaysWaiting);

// KeepTop along the sort axis, with entry k taken from SplitSort. No k keeps the last entry.
template <typename Real>
absl::StatusOr<NdArray<Real>> Inattention(NdArray<Real> x, std::optional<size_t> k,
                                          const SortAxes& axes = {},
                                          StillWaiting still_waiting = AlwaysWaiting);

// KeepTop and then softmax, along axis 1 of three. What was dropped still counts, as a score of 0.
template <typename Real>
absl::StatusOr<NdArray<Real>> TopKMax(NdArray<Real> x, std::optional<size_t> k, int64_t axis = 1,
                                      StillWaiting still_waiting = AlwaysWaiting);

}  // namespace plume

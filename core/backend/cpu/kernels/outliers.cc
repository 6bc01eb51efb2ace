#include "core/backend/cpu/kernels/outliers.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/kernels/outliers.cc"
#include <hwy/foreach_target.h>

#include "core/backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

void AddSquares(const ConstMatrixView x, float* sums) {
  for (size_t row = 0; row < x.rows; ++row) {
    for (size_t i = 0; i < x.columns; i += kLanes) {
      const size_t left = x.columns - i;
      const Vector values = LoadUpTo(x.Row(row) + i, left);
      StoreUpTo(hn::MulAdd(values, values, LoadUpTo(sums + i, left)), sums + i, left);
    }
  }
}

HWY_INLINE Vector MixFourNeighbours(Vector x) {
  x = hn::MulAdd(x, hn::Dup128VecFromValues(kFloats, 1, -1, 1, -1), hn::Shuffle2301(x));
  return hn::MulAdd(x, hn::Dup128VecFromValues(kFloats, 1, 1, -1, -1), hn::Shuffle1032(x));
}

// A group is four neighbours from each eighth of the row, whatever the width of a vector.
void MixRow(const float* row, const float* gains, size_t inputs, float* out) {
  constexpr size_t kParts = kMixed / 4;
  const size_t part_size = RoundUp(inputs, kMixed) / kParts;
  for (size_t i = 0; i < part_size; i += kLanes) {
    Vector parts[kParts];
#pragma GCC unroll 8
    for (size_t part = 0; part < kParts; ++part) {
      const size_t at = std::min(part * part_size + i, inputs);
      parts[part] = MixFourNeighbours(
          hn::Mul(LoadUpTo(row + at, inputs - at), LoadUpTo(gains + at, inputs - at)));
    }
#pragma GCC unroll 3
    for (size_t step = 1; step < kParts; step *= 2) {
#pragma GCC unroll 8
      for (size_t part = 0; part < kParts; ++part) {
        if ((part & step) != 0) continue;
        const Vector difference = hn::Sub(parts[part], parts[part + step]);
        parts[part] = hn::Add(parts[part], parts[part + step]);
        parts[part + step] = difference;
      }
    }
#pragma GCC unroll 8
    for (size_t part = 0; part < kParts; ++part) {
      StoreUpTo(parts[part], out + part * part_size + i, part_size - i);
    }
  }
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(AddSquares);
HWY_EXPORT(MixRow);

void BalanceChannels(ConstMatrixView weights, std::span<float> gains) {
  std::ranges::fill(gains, 0);
  HWY_DYNAMIC_DISPATCH(AddSquares)(weights, gains.data());
  float mean_norm = 0;
  for (const float squares : gains) mean_norm += std::sqrt(squares) / gains.size();
  // An unused channel must not get a gain of 0, which the weights are divided by.
  constexpr float kLeastShare = 0.01F;
  for (float& gain : gains) {
    gain = mean_norm > 0 ? std::sqrt(std::max(std::sqrt(gain) / mean_norm, kLeastShare)) : 1;
  }
}

void MixChannels(const float* row, std::span<const float> gains, float* out) {
  HWY_DYNAMIC_DISPATCH(MixRow)(row, gains.data(), gains.size(), out);
}

}  // namespace plume
#endif

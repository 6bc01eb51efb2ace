#include "core/backend/cpu/kernels/rotary.h"

#include <algorithm>
#include <cmath>

#include "absl/log/check.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/kernels/rotary.cc"
#include <hwy/foreach_target.h>

#include "core/backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

// Vectors no wider than half a head, since partial ones are slow. The last may overlap the one
// before it, which is why `out` must not be `head`.
template <size_t kWidth = kLanes>
void RotateWith(const ConstMatrixView head, const float* turns, const MatrixView out) {
  const size_t half = head.columns / 2;
  if constexpr (kWidth > 1) {
    if (half < kWidth) return RotateWith<kWidth / 2>(head, turns, out);
  }
  const hn::CappedTag<float, kWidth> floats;
  for (size_t row = 0; row < head.rows; ++row, turns += head.columns) {
    for (size_t next = 0; next < half; next += kWidth) {
      const size_t i = std::min(next, half - kWidth);
      const auto cosine = hn::LoadU(floats, turns + i);
      const auto sine = hn::LoadU(floats, turns + half + i);
      const auto low = hn::LoadU(floats, head.Row(row) + i);
      const auto high = hn::LoadU(floats, head.Row(row) + half + i);
      hn::StoreU(hn::NegMulAdd(high, sine, hn::Mul(low, cosine)), floats, out.Row(row) + i);
      hn::StoreU(hn::MulAdd(low, sine, hn::Mul(high, cosine)), floats, out.Row(row) + half + i);
    }
  }
}

void RotateRows(ConstMatrixView head, const float* turns, MatrixView out) {
  RotateWith(head, turns, out);
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(RotateRows);

Rotary::Rotary(std::span<const float> frequencies)
    : frequencies_(frequencies.begin(), frequencies.end()) {}

void Rotary::Reserve(size_t count) {
  const size_t half = frequencies_.size();
  if (half == 0) return;
  for (size_t position = turns_.size() / (2 * half); position < count; ++position) {
    turns_.resize(turns_.size() + 2 * half);
    float* turn = &turns_[position * 2 * half];
    for (size_t i = 0; i < half; ++i) {
      // The models were trained with this product rounded to float32.
      const double angle = static_cast<float>(position) * frequencies_[i];
      turn[i] = static_cast<float>(std::cos(angle));
      turn[half + i] = static_cast<float>(std::sin(angle));
    }
  }
}

void Rotary::Apply(ConstMatrixView head, size_t first, MatrixView out) const {
  if (frequencies_.empty()) return CopyRows(head, out);
  CHECK(head.columns == 2 * frequencies_.size() &&
        (first + head.rows) * head.columns <= turns_.size());
  HWY_DYNAMIC_DISPATCH(RotateRows)(head, &turns_[first * head.columns], out);
}

}  // namespace plume
#endif

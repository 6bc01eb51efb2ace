// Building blocks of the kernels, compiled once per instruction set.

#if defined(PLUME_CPU_KERNELS_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef PLUME_CPU_KERNELS_SIMD_INL_H_
#undef PLUME_CPU_KERNELS_SIMD_INL_H_
#else
#define PLUME_CPU_KERNELS_SIMD_INL_H_
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
inline constexpr size_t kFloatsPerLine = 16;

// A panel is a matrix two vectors wide. A tile is up to kTileRows rows of one, held in registers.
inline constexpr size_t kPanelWidth = 2 * kLanes;
// AVX-512 and 64-bit Arm have 32 vector registers, and the others 16.
inline constexpr size_t kTileRows = HWY_ARCH_ARM_A64 || HWY_MAX_BYTES >= 64 ? 12 : 6;

HWY_INLINE Vector Splat(float value) { return hn::Set(kFloats, value); }

// Loads and stores that stop after `count` lanes, which may be more than a vector has.
HWY_INLINE Vector LoadUpTo(const float* from, size_t count) {
  return count >= kLanes ? hn::LoadU(kFloats, from) : hn::LoadN(kFloats, from, count);
}

HWY_INLINE void StoreUpTo(Vector value, float* to, size_t count) {
  if (count >= kLanes) {
    hn::StoreU(value, kFloats, to);
  } else {
    hn::StoreN(value, kFloats, to, count);
  }
}

// c0 + c1 x + c2 x^2 + ...
template <typename... Higher>
HWY_INLINE Vector Polynomial(Vector x, float c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return Splat(c0);
  } else {
    return hn::MulAdd(Polynomial(x, higher...), x, Splat(c0));
  }
}

// 2^x for x <= 0, within 2e-7 relative. NaN stays NaN. Below -100 it gives 0, which keeps slow
// subnormal numbers out of the products that follow.
HWY_INLINE Vector Exp2(Vector x) {
  const hn::RebindToUnsigned<Floats> bits;
  // Adding 1.5 * 2^23 rounds to an integer, which lands in the low bits with the exponent's bias.
  const Vector rounder = Splat(0x1.8p23F + 127);
  const Vector shifted = hn::Add(x, rounder);
  const Vector whole_power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
  const Vector fraction = hn::Sub(x, hn::Sub(shifted, rounder));
  // Minimax fit on [-0.5, 0.5].
  const Vector power = Polynomial(fraction, 1.0F, 6.931469776e-01F, 2.402224202e-01F,
                                  5.550733753e-02F, 9.671516668e-03F, 1.326473873e-03F);
  return hn::IfThenZeroElse(hn::Lt(x, Splat(-100)), hn::Mul(power, whole_power));
}

// The erf form, x P(N < x) for a standard normal N, as max(x, 0) - |x| P(N > |x|).
HWY_INLINE Vector Gelu(Vector x) {
  const Vector size = hn::Min(hn::Abs(x), Splat(6));
  // Minimax fit of log2 P(N > size) on [0, 6], weighted by its effect on the result: 7e-8 at most.
  const Vector log_tail =
      Polynomial(size, -1.0F, -1.151111663e+00F, -4.591362608e-01F, -5.275293773e-02F,
                 7.477548688e-03F, -4.794667909e-04F, -3.618367891e-05F, 6.467319247e-06F);
  return hn::NegMulAdd(size, Exp2(log_tail), hn::IfThenZeroElse(hn::Lt(x, Splat(0)), x));
}

// The inner loop of every matrix product here: kRows rows of `a` times a panel of `depth` rows.
// Element (row, k) of `a` is a[row * row_step + k * depth_step]. Calls finish(row, left, right).
// Each sum runs over k in order, so its rounding does not depend on the tile that it falls in.
template <size_t kRows, typename Finish>
HWY_INLINE void MultiplyTile(const float* a, size_t row_step, size_t depth_step, const float* panel,
                             size_t depth, const Finish& finish) {
  Vector left[kRows];
  Vector right[kRows];
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) left[row] = right[row] = hn::Zero(kFloats);
#pragma GCC unroll 4
  for (size_t k = 0; k < depth; ++k, a += depth_step, panel += kPanelWidth) {
    const Vector panel_left = hn::Load(kFloats, panel);
    const Vector panel_right = hn::Load(kFloats, panel + kLanes);
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      const Vector factor = Splat(a[row * row_step]);
      left[row] = hn::MulAdd(factor, panel_left, left[row]);
      right[row] = hn::MulAdd(factor, panel_right, right[row]);
    }
  }
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) finish(row, left[row], right[row]);
}

// Covers `rows` rows with tiles, calling tile(first_row, height) with a compile-time height.
template <size_t kTallest = kTileRows, typename Tile>
HWY_INLINE void ForEachTile(size_t rows, const Tile& tile) {
  size_t row = 0;
  // A low tile has too few sums to keep the multipliers busy, so 6 + 2 rows go as 4 + 4, and
  // 12 + 4 as 8 + 8.
  constexpr size_t kMiddle = kTallest < 12 ? 4 : 8;
  for (; rows - row >= kTallest && rows - row != 2 * kMiddle; row += kTallest) {
    tile(row, std::integral_constant<size_t, kTallest>());
  }
  if constexpr (kMiddle == 8) {
    for (; rows - row >= 8; row += 8) tile(row, std::integral_constant<size_t, 8>());
  }
  for (; rows - row >= 4; row += 4) tile(row, std::integral_constant<size_t, 4>());
  for (; rows - row >= 2; row += 2) tile(row, std::integral_constant<size_t, 2>());
  if (row < rows) tile(row, std::integral_constant<size_t, 1>());
}

}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

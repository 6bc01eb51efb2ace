#include "core/backend/cpu/kernels/matmul_int8.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/backend/cpu/kernels/outliers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/kernels/matmul_int8.cc"
#include <hwy/foreach_target.h>

#include "core/backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

// x86 multiplies unsigned bytes by signed ones, and Arm two signed ones.
using Activation = std::conditional_t<HWY_ARCH_X86, uint8_t, int8_t>;

constexpr hn::Repartition<int32_t, Floats> kIntegers;
constexpr hn::Repartition<int8_t, Floats> kWeightBytes;
constexpr hn::Repartition<Activation, Floats> kActivationBytes;
using Integers = hn::Vec<decltype(kIntegers)>;

// One row fewer than in float32, since a product takes two more registers.
constexpr size_t kInt8TileRows = kTileRows == 6 ? 5 : kTileRows;

// Adds the four products in each 32-bit lane.
HWY_INLINE Integers AddQuads(hn::Vec<decltype(kActivationBytes)> x,
                             hn::Vec<decltype(kWeightBytes)> weights, Integers sum) {
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL
  const hn::Repartition<int16_t, Floats> pairs;
  const Integers quads = hn::WidenMulPairwiseAdd(
      kIntegers, hn::SatWidenMulPairwiseAdd(pairs, x, weights), hn::Set(pairs, 1));
#if HWY_TARGET <= HWY_AVX2
  // Given hn::Add, GCC copies every sum to another register in every step.
  asm("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(quads.raw));
  return sum;
#else
  return hn::Add(sum, quads);
#endif
#else
  return hn::SumOfMulQuadAccumulate(kIntegers, x, weights, sum);
#endif
}

static_assert(kMixed % kLanes == 0, "a mixed row must be whole vectors");

RowScale Quantise(const float* x, size_t inputs, uint8_t* bytes) {
  Vector low = hn::Zero(kFloats);
  Vector high = hn::Zero(kFloats);
  auto unordered = hn::MaskFalse(kFloats);  // Min and Max may drop NaN.
#pragma GCC unroll 2
  for (size_t i = 0; i < inputs; i += kLanes) {
    const Vector values = hn::LoadU(kFloats, x + i);
    low = hn::Min(low, values);
    high = hn::Max(high, values);
    unordered = hn::Or(unordered, hn::IsNaN(values));
  }
  const float lowest = hn::ReduceMin(kFloats, low);
  const float range =
      hn::AllFalse(kFloats, unordered) ? hn::ReduceMax(kFloats, high) - lowest : NAN;
  const float scale = std::max(range / 255, 1e-30F);
  // 0 is a step, or the many values near it would all be off in one direction.
  const Vector zero = hn::Round(Splat(std::numeric_limits<Activation>::min() - lowest / scale));

  const hn::Rebind<Activation, Floats> narrow;
  const Vector inverse = Splat(1 / scale);
  auto* to = reinterpret_cast<Activation*>(bytes);
#pragma GCC unroll 2
  for (size_t i = 0; i < inputs; i += kLanes) {
    const Integers steps = hn::NearestInt(hn::MulAdd(hn::LoadU(kFloats, x + i), inverse, zero));
    hn::StoreU(hn::DemoteTo(narrow, steps), narrow, to + i);
  }
  return {scale, -hn::GetLane(zero) * scale};
}

RowScale QuantiseOutput(const float* weights, size_t inputs, int8_t* first_quad) {
  Vector reach = hn::Zero(kFloats);
  Vector total = hn::Zero(kFloats);
  for (size_t i = 0; i < inputs; i += kLanes) {
    const Vector values = hn::LoadU(kFloats, weights + i);
    reach = hn::Max(
        reach, hn::Max(hn::Abs(values), hn::Abs(hn::Add(values, hn::Reverse2(kFloats, values)))));
    total = hn::Add(total, values);
  }
  if (!hn::AllTrue(kFloats, hn::IsFinite(total))) return {NAN, NAN};
  // Rounding both neighbours up adds at most 1 to this 127.
  const float scale = std::max(hn::ReduceMax(kFloats, reach) / 127, 1e-30F);
  const hn::Rebind<int8_t, Floats> narrow;
  Integers sum = hn::Zero(kIntegers);
  for (size_t i = 0; i < inputs; i += kLanes) {
    const Integers rounded =
        hn::NearestInt(hn::Mul(hn::LoadU(kFloats, weights + i), Splat(1 / scale)));
    sum = hn::Add(sum, rounded);
    int8_t bytes[kLanes];
    hn::StoreU(hn::DemoteTo(narrow, rounded), narrow, bytes);
    for (size_t k = 0; k < kLanes; k += kQuad) {
      std::memcpy(first_quad + (i + k) * kInt8Group, bytes + k, kQuad);
    }
  }
  return {scale, scale * static_cast<float>(hn::ReduceSum(kIntegers, sum))};
}

template <size_t kRows>
HWY_NOINLINE void SumTile(const uint8_t* x, size_t stride, size_t depth, const int8_t* left_weights,
                          const int8_t* right_weights, int32_t (*sums)[kPanelWidth]) {
  Integers left[kRows];
  Integers right[kRows];
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) left[row] = right[row] = hn::Zero(kIntegers);
#pragma GCC unroll 2
  for (size_t k = 0; k < depth; k += kQuad) {
    const auto left_quads = hn::Load(kWeightBytes, left_weights + k * kInt8Group);
    const auto right_quads = hn::Load(kWeightBytes, right_weights + k * kInt8Group);
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      int32_t quad = 0;
      std::memcpy(&quad, x + row * stride + k, kQuad);
      const auto factor = hn::BitCast(kActivationBytes, hn::Set(kIntegers, quad));
      left[row] = AddQuads(factor, left_quads, left[row]);
      right[row] = AddQuads(factor, right_quads, right[row]);
    }
  }
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) {
    hn::Store(left[row], kIntegers, sums[row]);
    hn::Store(right[row], kIntegers, sums[row] + kLanes);
  }
}

template <Epilogue kEpilogue>
void MultiplyWith(const QuantisedRows& x, const Int8Weights weights, const MatrixView out) {
  const size_t depth = x.bytes.columns;
  const auto weights_of = [&](size_t column) {
    return weights.bytes + column / kInt8Group * kInt8Group * depth + column % kInt8Group * kQuad;
  };
  ForEachTile<kInt8TileRows>(out.rows, [&](size_t first, auto height) HWY_ATTR {
    constexpr size_t kRows = decltype(height)::value;
    for (size_t panel = 0; panel < out.columns; panel += kPanelWidth) {
      for (size_t row = 0; row < kRows; ++row) hwy::Prefetch(out.Row(first + row) + panel);
      HWY_ALIGN int32_t sums[kRows][kPanelWidth];
      SumTile<kRows>(x.bytes.Row(first), x.bytes.stride, depth, weights_of(panel),
                     weights_of(panel + kLanes), sums);
      for (size_t column = panel; column < std::min(panel + kPanelWidth, out.columns);
           column += kLanes) {
        const Vector scales = hn::LoadU(kFloats, weights.scales + column);
        const Vector totals = hn::LoadU(kFloats, weights.sums + column);
        const Vector bias = hn::LoadU(kFloats, weights.bias + column);
        const size_t count = out.columns - column;
#pragma GCC unroll 12
        for (size_t row = 0; row < kRows; ++row) {
          const auto [scale, offset] = x.scales[first + row];
          const Vector sum =
              hn::ConvertTo(kFloats, hn::Load(kIntegers, sums[row] + column - panel));
          Vector y = hn::MulAdd(sum, hn::Mul(scales, Splat(scale)),
                                hn::MulAdd(totals, Splat(offset), bias));
          float* to = out.Row(first + row) + column;
          if constexpr (kEpilogue == Epilogue::kAdd) y = hn::Add(y, LoadUpTo(to, count));
          if constexpr (kEpilogue == Epilogue::kGelu) y = Gelu(y);
          StoreUpTo(y, to, count);
        }
      }
    }
  });
}

void MultiplyBytes(const QuantisedRows& x, const Int8Weights& weights, Epilogue epilogue,
                   MatrixView out) {
  switch (epilogue) {
    case Epilogue::kStore:
      return MultiplyWith<Epilogue::kStore>(x, weights, out);
    case Epilogue::kGelu:
      return MultiplyWith<Epilogue::kGelu>(x, weights, out);
    case Epilogue::kAdd:
      return MultiplyWith<Epilogue::kAdd>(x, weights, out);
  }
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(Quantise);
HWY_EXPORT(QuantiseOutput);
HWY_EXPORT(MultiplyBytes);

RowScale QuantiseRow(const float* x, size_t inputs, uint8_t* bytes) {
  return HWY_DYNAMIC_DISPATCH(Quantise)(x, inputs, bytes);
}

RowScale QuantiseWeights(const float* weights, size_t inputs, int8_t* first_quad) {
  return HWY_DYNAMIC_DISPATCH(QuantiseOutput)(weights, inputs, first_quad);
}

void MultiplyBlock(const QuantisedRows& x, const Int8Weights& weights, Epilogue epilogue,
                   MatrixView out) {
  HWY_DYNAMIC_DISPATCH(MultiplyBytes)(x, weights, epilogue, out);
}

}  // namespace plume
#endif

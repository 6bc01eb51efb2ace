#include "core/backend/cpu/kernels/matmul.h"

#include <hwy/cache_control.h>

#include <algorithm>

#include "core/base/aligned_buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/kernels/matmul.cc"
#include <hwy/foreach_target.h>

#include "core/backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;
constexpr hn::Rebind<uint16_t, Floats> kHalfBits;

// Inputs per slice. A tile's rows of x stay in the L1 cache while they meet every panel of a slice.
constexpr size_t kMaxDepth = 320;

HWY_INLINE Vector LoadWeights(const float* from) { return hn::LoadU(kFloats, from); }

HWY_INLINE Vector LoadWeights(const uint16_t* from) {
  return hn::PromoteTo(kFloats, hn::BitCast(kHalves, hn::LoadU(kHalfBits, from)));
}

bool PackHalves(const float* const* rows, size_t inputs, uint16_t* packed) {
  constexpr float kLargestHalf = 65504;
  constexpr size_t kStep = 128;
  HWY_ALIGN uint16_t halves[kWeightGroup][kStep];
  for (size_t first = 0; first < inputs; first += kStep) {
    const size_t count = std::min(kStep, inputs - first);
    for (size_t row = 0; row < kWeightGroup; ++row) {
      for (size_t k = 0; k < count; k += kLanes) {
        const Vector weights = LoadUpTo(rows[row] + first + k, count - k);
        const auto narrow = hn::DemoteTo(kHalves, weights);
        const auto exact = hn::And(hn::Eq(hn::PromoteTo(kFloats, narrow), weights),
                                   hn::Le(hn::Abs(weights), Splat(kLargestHalf)));
        if (!hn::AllTrue(kFloats, exact)) return false;
        hn::StoreU(hn::BitCast(kHalfBits, narrow), kHalfBits, &halves[row][k]);
      }
    }
    for (size_t k = 0; k < count; ++k) {
#pragma GCC unroll 32
      for (const auto& row : halves) *packed++ = row[k];
    }
  }
  return true;
}

// Rewrites `depth` inputs' weights as float32 panels, one after the other.
template <typename Weight>
void WidenSlice(const Weight* groups, size_t inputs, size_t depth, size_t columns, float* panels) {
  for (size_t column = 0; column < columns; column += kWeightGroup) {
    const Weight* from = groups + column * inputs;
    float* to = panels + column * depth;
    for (size_t k = 0; k < depth; ++k, from += kWeightGroup, to += kPanelWidth) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kWeightGroup; i += kLanes) {
        float* panel = to + i / kPanelWidth * kPanelWidth * depth;
        hn::Store(LoadWeights(from + i), kFloats, panel + i % kPanelWidth);
      }
    }
  }
}

// One slice's share of the product, and what to do with it.
struct Slice {
  const float* panels;
  const float* bias;  // Null after the first slice.
  bool add_to_output;
  bool gelu;
};

HWY_INLINE void Finish(const Slice& slice, Vector sum, size_t column, float* row, size_t count) {
  if (slice.bias != nullptr) sum = hn::Add(sum, hn::LoadU(kFloats, slice.bias + column));
  if (slice.add_to_output) sum = hn::Add(sum, LoadUpTo(row + column, count));
  StoreUpTo(slice.gelu ? Gelu(sum) : sum, row + column, count);
}

// Rows [first, first + kRows) of `x` against every panel of the slice.
template <size_t kRows>
HWY_NOINLINE void MultiplyRows(ConstMatrixView x, size_t first, const Slice slice, MatrixView out) {
  const size_t depth = x.columns;
  const size_t next_rows = std::min(kTileRows, x.rows - first - kRows);
  for (size_t column = 0; column < out.columns; column += kPanelWidth) {
    for (size_t row = 0; row < kRows; ++row) hwy::Prefetch(out.Row(first + row) + column);
    // Each panel fetches one row of the next tile.
    if (const size_t row = column / kPanelWidth; row < next_rows) {
      for (size_t k = 0; k < depth; k += kFloatsPerLine) {
        hwy::Prefetch(x.Row(first + kRows + row) + k);
      }
    }

    // Parking the sums in memory leaves every register to the inner loop.
    HWY_ALIGN float sums[kRows][kPanelWidth];
    MultiplyTile<kRows>(x.Row(first), x.stride, 1, slice.panels + column * depth, depth,
                        [&](size_t row, Vector left, Vector right) HWY_ATTR {
                          hn::Store(left, kFloats, sums[row]);
                          hn::Store(right, kFloats, sums[row] + kLanes);
                        });
    const size_t width = std::min(kPanelWidth, out.columns - column);
    for (size_t row = 0; row < kRows; ++row) {
      float* to = out.Row(first + row);
      if (width == kPanelWidth) {
        Finish(slice, hn::Load(kFloats, sums[row]), column, to, kLanes);
        Finish(slice, hn::Load(kFloats, sums[row] + kLanes), column + kLanes, to, kLanes);
      } else {
        for (size_t i = 0; i < width; i += kLanes) {
          Finish(slice, hn::Load(kFloats, sums[row] + i), column + i, to, width - i);
        }
      }
    }
  }
}

// fill(first input, depth, panels) lays out one slice of the weights.
template <typename Fill>
void MultiplyInSlices(ConstMatrixView x, const Fill& fill, const float* bias, Epilogue epilogue,
                      MatrixView out) {
  thread_local AlignedBuffer<float> scratch;
  float* panels = scratch.Reserve(kMaxDepth * kMaxBlockColumns);
  const size_t inputs = x.columns;
  const size_t step = DivideUp(inputs, DivideUp(inputs, kMaxDepth));
  for (size_t k = 0; k < inputs; k += step) {
    const size_t depth = std::min(step, inputs - k);
    fill(k, depth, panels);
    const Slice slice = {
        .panels = panels,
        .bias = k == 0 ? bias : nullptr,
        .add_to_output = k > 0 || epilogue == Epilogue::kAdd,
        .gelu = k + depth == inputs && epilogue == Epilogue::kGelu,
    };
    ForEachTile(x.rows, [&](size_t row, auto height) HWY_ATTR {
      MultiplyRows<height()>(x.Columns(k, depth), row, slice, out);
    });
  }
}

void Multiply(ConstMatrixView x, const PackedWeights& weights, Epilogue epilogue, MatrixView out) {
  const auto widen = [&](size_t k, size_t depth, float* panels) HWY_ATTR {
    if (weights.halves != nullptr) {
      WidenSlice(weights.halves + k * kWeightGroup, x.columns, depth, out.columns, panels);
    } else {
      WidenSlice(weights.floats + k * kWeightGroup, x.columns, depth, out.columns, panels);
    }
  };
  MultiplyInSlices(x, widen, weights.bias, epilogue, out);
}

void MultiplyUnpacked(ConstMatrixView x, ConstMatrixView factor, MatrixView out) {
  const auto copy = [&](size_t first, size_t depth, float* panels) HWY_ATTR {
    for (size_t k = 0; k < depth; ++k) {
      for (size_t i = 0; i < RoundUp(out.columns, kPanelWidth); i += kLanes) {
        const size_t left = out.columns - std::min(i, out.columns);
        float* panel = panels + i / kPanelWidth * kPanelWidth * depth;
        hn::Store(LoadUpTo(factor.Row(first + k) + i, left), kFloats,
                  panel + k * kPanelWidth + i % kPanelWidth);
      }
    }
  };
  MultiplyInSlices(x, copy, nullptr, Epilogue::kStore, out);
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(PackHalves);
HWY_EXPORT(Multiply);
HWY_EXPORT(MultiplyUnpacked);

bool PackGroup(const float* const* rows, size_t inputs, uint16_t* packed) {
  return HWY_DYNAMIC_DISPATCH(PackHalves)(rows, inputs, packed);
}

void PackGroup(const float* const* rows, size_t inputs, float* packed) {
  for (size_t k = 0; k < inputs; ++k) {
    for (size_t row = 0; row < kWeightGroup; ++row) *packed++ = rows[row][k];
  }
}

void MultiplyBlock(ConstMatrixView x, const PackedWeights& weights, Epilogue epilogue,
                   MatrixView out) {
  HWY_DYNAMIC_DISPATCH(Multiply)(x, weights, epilogue, out);
}

void MultiplyBlock(ConstMatrixView x, ConstMatrixView factor, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(MultiplyUnpacked)(x, factor, out);
}

}  // namespace plume
#endif

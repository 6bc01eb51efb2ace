#include "core/kernels/layer_norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

void NormalizeRows(const LayerNorm& norm, ConstMatrixView x, MatrixView out) {
  const size_t width = x.columns;
  for (size_t row = 0; row < x.rows; ++row) {
    const float* from = x.Row(row);
    Vector sum = hn::Zero(kFloats);
    for (size_t i = 0; i < width; i += kLanes) sum = hn::Add(sum, LoadUpTo(from + i, width - i));
    const Vector mean = Splat(hn::ReduceSum(kFloats, sum) / static_cast<float>(width));

    Vector squares = hn::Zero(kFloats);
    for (size_t i = 0; i < width; i += kLanes) {
      Vector centred = hn::Sub(LoadUpTo(from + i, width - i), mean);
      if (width - i < kLanes) centred = hn::IfThenElseZero(hn::FirstN(kFloats, width - i), centred);
      squares = hn::MulAdd(centred, centred, squares);
    }
    const float variance = hn::ReduceSum(kFloats, squares) / static_cast<float>(width);
    // Dividing by an infinite deviation would pass off an overflow as a finite result.
    const Vector scale = Splat(std::isinf(variance) ? NAN : 1 / std::sqrt(variance + norm.epsilon));

    for (size_t i = 0; i < width; i += kLanes) {
      const size_t left = width - i;
      const Vector unit = hn::Mul(hn::Sub(LoadUpTo(from + i, left), mean), scale);
      StoreUpTo(hn::MulAdd(unit, LoadUpTo(&norm.gamma[i], left), LoadUpTo(&norm.beta[i], left)),
                out.Row(row) + i, left);
    }
  }
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(NormalizeRows);

void LayerNorm::Apply(ConstMatrixView x, MatrixView out, ThreadPool& pool) const {
  constexpr size_t kRowsPerTask = 32;
  pool.ParallelRanges(x.rows, kRowsPerTask, [&](size_t first, size_t rows) {
    HWY_DYNAMIC_DISPATCH(NormalizeRows)(*this, x.Rows(first, rows), out.Rows(first, rows));
  });
}

}  // namespace plume
#endif

#include "core/backend/cpu/kernels/layer_norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/kernels/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "core/backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

// The sum of term(values) over a row, in four chains so that no addition waits for the last. Lanes
// past the end hold `neutral`.
template <typename AddTerm>
HWY_INLINE float SumRow(const float* row, size_t width, Vector neutral, const AddTerm& add_term) {
  constexpr size_t kChains = 4;
  Vector sums[kChains] = {Splat(0), Splat(0), Splat(0), Splat(0)};
  size_t i = 0;
  for (; i + kChains * kLanes <= width; i += kChains * kLanes) {
#pragma GCC unroll 4
    for (size_t c = 0; c < kChains; ++c)
      sums[c] = add_term(hn::LoadU(kFloats, row + i + c * kLanes), sums[c]);
  }
  for (; i < width; i += kLanes)
    sums[0] = add_term(hn::LoadNOr(neutral, kFloats, row + i, width - i), sums[0]);
  return hn::ReduceSum(kFloats, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

void NormalizeRows(const LayerNorm& norm, ConstMatrixView x, MatrixView out) {
  const size_t width = x.columns;
  const auto count = static_cast<float>(width);
  const float* gamma = norm.gamma.data();
  const float* beta = norm.beta.data();
  for (size_t row = 0; row < x.rows; ++row) {
    const float* from = x.Row(row);
    const auto add = [](Vector values, Vector sum) HWY_ATTR { return hn::Add(values, sum); };
    const Vector mean = Splat(SumRow(from, width, Splat(0), add) / count);
    const auto add_square = [&](Vector values, Vector sum) HWY_ATTR {
      return hn::MulAdd(hn::Sub(values, mean), hn::Sub(values, mean), sum);
    };
    const float variance = SumRow(from, width, mean, add_square) / count;
    // Dividing by an infinite deviation would pass off an overflow as a finite result.
    const Vector scale = Splat(std::isinf(variance) ? NAN : 1 / std::sqrt(variance + norm.epsilon));

    float* to = out.Row(row);
    for (size_t i = 0; i < width; i += kLanes) {
      const size_t left = width - i;
      const Vector unit = hn::Mul(hn::Sub(LoadUpTo(from + i, left), mean), scale);
      StoreUpTo(hn::MulAdd(unit, LoadUpTo(gamma + i, left), LoadUpTo(beta + i, left)), to + i,
                left);
    }
  }
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(NormalizeRows);

void LayerNorm::Apply(ConstMatrixView x, MatrixView out) const {
  HWY_DYNAMIC_DISPATCH(NormalizeRows)(*this, x, out);
}

void LayerNorm::Apply(ConstMatrixView x, MatrixView out, ThreadPool& pool) const {
  constexpr size_t kRowsPerTask = 32;
  pool.ParallelRanges(x.rows, kRowsPerTask, [&](size_t first, size_t rows) {
    Apply(x.Rows(first, rows), out.Rows(first, rows));
  });
}

}  // namespace plume
#endif

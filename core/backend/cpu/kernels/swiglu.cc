#include "core/backend/cpu/kernels/swiglu.h"

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/kernels/swiglu.cc"
#include <hwy/foreach_target.h>

#include "core/backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

// x / (1 + e^-x), written so that the exponent is never positive.
HWY_INLINE Vector Silu(Vector x) {
  const Vector small = Exp2(hn::Mul(hn::Abs(x), Splat(-std::numbers::log2e_v<float>)));
  const Vector top = hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Mul(x, small), x);
  return hn::Div(top, hn::Add(Splat(1), small));
}

void SwiGluRows(MatrixView rows) {
  const size_t width = rows.columns / 2;
  for (size_t row = 0; row < rows.rows; ++row) {
    for (size_t i = 0; i < width; i += kLanes) {
      float* gate = rows.Row(row) + i;
      const size_t left = width - i;
      StoreUpTo(hn::Mul(Silu(LoadUpTo(gate, left)), LoadUpTo(gate + width, left)), gate, left);
    }
  }
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(SwiGluRows);

MatrixView ApplySwiGlu(MatrixView gate_and_value, ThreadPool& pool) {
  constexpr size_t kRowsPerTask = 8;
  pool.ParallelRanges(gate_and_value.rows, kRowsPerTask, [&](size_t first, size_t rows) {
    HWY_DYNAMIC_DISPATCH(SwiGluRows)(gate_and_value.Rows(first, rows));
  });
  return gate_and_value.Columns(0, gate_and_value.columns / 2);
}

}  // namespace plume
#endif

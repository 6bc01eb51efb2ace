#include "tests/benchmarks/peak.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/benchmarks/peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

double Spin(size_t steps) {
  // More independent sums than any CPU has multiply-adds in flight.
  constexpr size_t kSums = 12;
  const hn::ScalableTag<float> floats;
  volatile float opaque = 0.5;
  const auto half = hn::Set(floats, opaque);
  hn::Vec<decltype(floats)> sums[kSums];
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Set(floats, opaque);
  for (size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
#pragma GCC unroll 12
  for (const auto& sum : sums) opaque = hn::GetLane(sum);
  return 2.0 * kSums * hn::Lanes(floats) * steps;
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(Spin);

double SpinMultiplyAdds(size_t steps) { return HWY_DYNAMIC_DISPATCH(Spin)(steps); }

}  // namespace plume
#endif

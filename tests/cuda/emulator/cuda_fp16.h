// Stands in for CUDA's header of this name.
#pragma once

#include "cuda_runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.
using __half = _Float16;

struct alignas(4) __half2 {
  __half x, y;
};

inline __half __float2half(float x) { return static_cast<__half>(x); }
inline __half2 __floats2half2_rn(float x, float y) { return {__float2half(x), __float2half(y)}; }

inline float2 __half22float2(__half2 pair) {
  return {static_cast<float>(pair.x), static_cast<float>(pair.y)};
}

inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) {
  const float2 x = __half22float2(a), y = __half22float2(b), z = __half22float2(c);
  return __floats2half2_rn(x.x * y.x + z.x, x.y * y.y + z.y);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

// The single-threaded pieces of a linear layer. Models use Linear, which divides the work.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/matrix_view.h"

namespace plume {

// What happens to y = x W^T + b on its way out of the registers.
enum class Epilogue : uint8_t {
  kStore,  // out = y
  kGelu,   // out = gelu(y)
  kAdd,    // out += y
};

// Weights are stored as [outputs / kWeightGroup][inputs][kWeightGroup] on every instruction set.
inline constexpr size_t kWeightGroup = 32;

// A slice of this many outputs' weights stays in the L2 cache while the rows of x pass by.
inline constexpr size_t kMaxBlockColumns = 160;

// Interleaves kWeightGroup rows of `inputs` weights. The float16 form returns false, leaving
// `packed` unfinished, if a weight would change.
bool PackGroup(const float* const* rows, size_t inputs, uint16_t* packed);
void PackGroup(const float* const* rows, size_t inputs, float* packed);

// Whole groups, padded with zeros. One of `halves` and `floats` is null.
struct PackedWeights {
  const uint16_t* halves;
  const float* floats;
  const float* bias;
};

// `out` has at most kMaxBlockColumns columns.
void MultiplyBlock(ConstMatrixView x, const PackedWeights& weights, Epilogue epilogue,
                   MatrixView out);

// out = x factor, for an ordinary matrix of at most kMaxBlockColumns columns.
void MultiplyBlock(ConstMatrixView x, ConstMatrixView factor, MatrixView out);

}  // namespace plume

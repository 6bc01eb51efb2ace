// The single-threaded pieces of a linear layer in 8 bits. The integer sums are exact on every
// instruction set. Rows come from MixChannels, so `inputs` is a multiple of kMixed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backend/cpu/kernels/matmul.h"
#include "core/base/matrix_view.h"

namespace plume {

// Weights are stored as [outputs / kInt8Group][inputs / kQuad][kInt8Group][kQuad].
inline constexpr size_t kInt8Group = 16;
inline constexpr size_t kQuad = 4;

// Beyond this many inputs a sum could overflow 32 bits.
inline constexpr size_t kMaxInt8Inputs = 65536;

// A value is about scale * byte + offset.
struct RowScale {
  float scale;
  float offset;
};

struct QuantisedRows {
  RowMajorView<uint8_t> bytes;
  RowScale* scales;

  QuantisedRows Rows(size_t first, size_t count) const {
    return {bytes.Rows(first, count), scales + first};
  }
};

// Spreads a row's range over 256 steps. A row that is not finite gets a scale that is not.
RowScale QuantiseRow(const float* x, size_t inputs, uint8_t* bytes);

// Writes one output's weights into its place among a group's. Gives the scale, and the sum of the
// weights as they were rounded.
//
// Without VNNI, x86 adds two neighbouring products in 16 bits. The scale is therefore the finest at
// which no two neighbours add up to more than 128, which wastes less than allowing each only 64.
RowScale QuantiseWeights(const float* weights, size_t inputs, int8_t* first_quad);

struct Int8Weights {
  const int8_t* bytes;
  const float* scales;
  const float* sums;
  const float* bias;
};

void MultiplyBlock(const QuantisedRows& x, const Int8Weights& weights, Epilogue epilogue,
                   MatrixView out);

}  // namespace plume

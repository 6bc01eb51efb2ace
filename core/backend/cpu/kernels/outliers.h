// A few channels of a transformer's activations are tens of times larger than the rest, and would
// leave the others only a few of a row's 256 steps. Before rounding, both sides of a product are
// therefore changed in two ways that cancel exactly: x . w = H(x * g) . H(w / g) / kMixed.
#pragma once

#include <cstddef>
#include <span>

#include "core/base/matrix_view.h"

namespace plume {

// How many channels H, a Hadamard transform, mixes. It shares one large value among them all.
inline constexpr size_t kMixed = 32;

// Sets g for the layer whose [outputs, inputs] weights these are. Large channels tend to have small
// weights, so moving half of each column's size to the activations evens out both.
void BalanceChannels(ConstMatrixView weights, std::span<float> gains);

// Writes H(row * gains), padded with zeros beforehand to a multiple of kMixed.
void MixChannels(const float* row, std::span<const float> gains, float* out);

}  // namespace plume

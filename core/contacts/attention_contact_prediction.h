// The contact head as a function of given attention maps, with its gradients. Real is float or
// double; sums are taken in double either way. B is the batch, A the layers, H the heads and T the
// tokens. Channel a * H + h belongs to head h of layer a.
//
// A token is valid if it is present and not special, and a pair if both its tokens are. For each
// channel, with M its map over valid pairs: S = M + M^T, r = the row sums of S, Z = the sum of r,
// feature = S - r r^T / Z (0 where Z is 0), and logit = bias + the sum of weight * feature.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/still_waiting.h"
#include "core/base/tensor.h"

namespace plume {

template <typename Real>
struct ContactInputs {
  TensorView<Real, 5> attention;      // [B, A, H, T, T], finite and not negative
  TensorView<int64_t, 2> tokens;      // [B, T]
  TensorView<uint8_t, 2> token_mask;  // [B, T], not 0 where a token is present
  TensorView<Real, 1> weight;         // [A * H]
  Real bias = 0;
  std::vector<int64_t> special_ids = {0, 1, 2};
  // Is asked before each channel, and its error ends the work.
  std::function<absl::Status()> still_waiting = AlwaysWaiting;
};

// Invalid pairs are exactly 0 in all four.
template <typename Real>
struct ContactOutputs {
  Tensor<Real, 4> features;       // [B, T, T, A * H], or empty if not asked for
  Tensor<Real, 3> logits;         // [B, T, T]
  Tensor<Real, 3> probabilities;  // [B, T, T]
  Tensor<uint8_t, 3> pair_mask;   // [B, T, T]
};

// The gradient of a loss for each output that it depends on, in that output's shape.
template <typename Real>
struct ContactOutputGradients {
  std::optional<TensorView<Real, 4>> features;
  std::optional<TensorView<Real, 3>> logits;
  std::optional<TensorView<Real, 3>> probabilities;
};

template <typename Real>
struct ContactInputGradients {
  Tensor<Real, 5> attention;  // Exactly 0 at invalid pairs, and throughout a map whose Z is 0.
  Tensor<Real, 1> weight;
  Real bias = 0;
};

// Fails on mismatched shapes, on inputs out of range, and if a result does not fit in Real.
template <typename Real>
absl::StatusOr<ContactOutputs<Real>> AttentionContactPrediction(const ContactInputs<Real>& inputs,
                                                                bool with_features = true);

template <typename Real>
absl::StatusOr<ContactInputGradients<Real>> AttentionContactPredictionBackward(
    const ContactInputs<Real>& inputs, const ContactOutputGradients<Real>& upstream);

}  // namespace plume

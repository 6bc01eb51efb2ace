// What comes out of a back end, into host memory.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/backend/pairs.h"
#include "core/base/matrix.h"

namespace plume {

struct EncoderOutput {
  std::vector<Matrix> layers;  // [residues, width] for each layer asked for
  Eigen::MatrixXd sums;        // [width, layers], in their place
  Matrix logits;               // [tokens, logit columns], or one row for `only_token`
  Matrix contacts;             // [residues, residues]
  Matrix classes;              // [tokens, classes] of logits, or one row for a whole sequence
  Matrix features;             // [layers * heads, pairs]
  std::vector<Contact> top_pairs;

  bool IsFinite() const;
};

using EncoderResults = std::vector<absl::StatusOr<EncoderOutput>>;

}  // namespace plume

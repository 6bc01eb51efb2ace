// What goes into a back end, and what comes out of it into host memory.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/backend/pairs.h"
#include "core/base/matrix.h"
#include "core/sequences/vocabulary.h"

namespace plume {

// One pass over a sequence, and what to keep of it. Nothing else leaves the back end.
struct EncoderInput {
  std::vector<Token> tokens;  // <cls>, at least one residue, <eos>.
  // 0 is the token embedding and n the output of block n. The last one has the final layer norm.
  std::vector<size_t> layers;
  bool logits = false;
  bool contacts = false;
  bool classes = false;
  // The only token whose logits are wanted. Such an input asks for nothing else.
  std::optional<size_t> only_token;
  // Pairs whose contact features are wanted, from any model, in place of `contacts`.
  std::vector<ResiduePair> feature_pairs;
  // A weight for each token. With them the layers come back as weighted sums of their rows.
  std::vector<double> token_weights;
  // The strongest contacts, with or without the whole map.
  std::optional<PairChoice> top_pairs;

  bool needs_contact_head() const { return contacts || top_pairs.has_value(); }
};

struct EncoderOutput {
  std::vector<Matrix> layers;  // [residues, width] for each layer asked for
  Eigen::MatrixXd sums;        // [width, layers], in their place
  Matrix logits;               // [tokens, logit columns], or one row for `only_token`
  Matrix contacts;             // [residues, residues]
  Matrix classes;              // [tokens, classes] of logits, or one row for a whole sequence
  Matrix features;             // [layers * heads, pairs]
  std::vector<Contact> top_pairs;
};

using EncoderResults = std::vector<absl::StatusOr<EncoderOutput>>;

}  // namespace plume

// The boundary to a back end: whole batches in, results in host memory out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/backend/pairs.h"
#include "core/base/matrix.h"
#include "core/model/model_info.h"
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

class Encoder {
 public:
  using Results = std::vector<absl::StatusOr<EncoderOutput>>;

  virtual ~Encoder() = default;

  virtual const ModelInfo& info() const = 0;

  // One result for each input, which must ask only for what info() offers. A result does not depend
  // on the other inputs, and is an error if it is not finite. Once `stop` returns true, between two
  // layers, all are CANCELLED. One call at a time.
  virtual Results Run(std::span<const EncoderInput* const> batch,
                      absl::FunctionRef<bool()> stop) = 0;
};

}  // namespace plume

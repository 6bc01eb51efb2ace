// The boundary to a back end: whole batches in, results in host memory out.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "core/sequences/vocabulary.h"

namespace plume {

struct EncoderInfo {
  size_t layers = 0;
  size_t width = 0;
  size_t heads = 0;
  // OK, or why this model cannot give that output.
  absl::Status logits;
  absl::Status contacts;
};

struct EncoderInput {
  std::vector<Token> tokens;  // <cls>, at least one residue, <eos>.
  // 0 is the token embedding and n the output of block n. The last one has the final layer norm.
  std::vector<size_t> layers;
  bool logits = false;
  bool contacts = false;
};

struct EncoderOutput {
  std::vector<Matrix> layers;  // [tokens, width] for each layer asked for
  Matrix logits;               // [tokens, vocabulary]
  Matrix contacts;             // [residues, residues]
};

class Encoder {
 public:
  using Results = std::vector<absl::StatusOr<EncoderOutput>>;

  virtual ~Encoder() = default;

  virtual const EncoderInfo& info() const = 0;

  // One result for each input, which must ask only for what info() offers. A result does not depend
  // on the other inputs, and is an error if it is not finite. Once `stop` returns true, between two
  // layers, all are CANCELLED. One call at a time.
  virtual Results Run(std::span<const EncoderInput* const> batch,
                      absl::FunctionRef<bool()> stop) = 0;
};

}  // namespace plume

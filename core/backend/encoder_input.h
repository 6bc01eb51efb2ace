// What goes into a back end. Only the standard library is used, so that a plug-in can read it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/sequences/vocabulary.h"

namespace plume {

// Positions count from 0, with i <= j.
struct ResiduePair {
  uint32_t i;
  uint32_t j;
};

struct Contact {
  int32_t i;
  int32_t j;
  float probability;
};

// Up to `count` pairs with j - i >= min_separation.
struct PairChoice {
  size_t count = 0;
  size_t min_separation = 0;
};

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
  size_t unpooled_rows() const { return token_weights.empty() ? layers.size() * tokens.size() : 0; }
};

}  // namespace plume

#pragma once

#include <algorithm>
#include <span>

#include "core/sequences/vocabulary.h"

namespace plume {

// What the embeddings of a sequence's tokens are multiplied by. With token dropout, training zeroed
// the 12% of tokens that were masked, so masks are zeroed here too and the rest scaled to the same
// expected sum.
class TokenScales {
 public:
  TokenScales(std::span<const Token> tokens, bool dropout) {
    if (!dropout) return;
    constexpr double kKeptInTraining = 0.88;
    const double masks = std::ranges::count(tokens, kMaskToken);
    mask_ = 0;
    others_ = static_cast<float>(kKeptInTraining / (1 - masks / tokens.size()));
  }

  float operator()(Token token) const { return token == kMaskToken ? mask_ : others_; }

 private:
  float mask_ = 1;
  float others_ = 1;
};

}  // namespace plume

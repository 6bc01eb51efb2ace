// Pairs of residues. Positions count from 0, with i <= j.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"

namespace plume {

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

// Most probable first, and by position in a tie. row(i) has the pairs (i, i), (i, i + 1) and so on.
std::vector<Contact> StrongestPairs(size_t residues,
                                    absl::FunctionRef<std::span<const float>(size_t i)> row,
                                    PairChoice choice);

}  // namespace plume

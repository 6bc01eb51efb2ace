#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/backend/encoder_input.h"

namespace plume {

// The more probable, or in a tie the earlier.
bool IsStronger(const Contact& a, const Contact& b);

// The strongest first. row(i) has the pairs (i, i), (i, i + 1) and so on.
std::vector<Contact> StrongestPairs(size_t residues,
                                    absl::FunctionRef<std::span<const float>(size_t i)> row,
                                    PairChoice choice);

}  // namespace plume

// Variants, placed on their wild type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/sequences/vocabulary.h"

namespace plume {

struct Substitution {
  size_t position;  // From 0.
  Token to;
};

using Variant = std::vector<Substitution>;

// `wild_type` is as Letters gives it, and `offset` the number of its first residue. Each text gives
// a variant or its own error. If most fit only another offset, none is accepted, since the few that
// match would do so by chance.
std::vector<absl::StatusOr<Variant>> ParseVariants(std::span<const std::string_view> texts,
                                                   std::string_view wild_type, int64_t offset);

// The 19 others at each standard residue, by position and then by letter.
std::vector<std::string> AllSubstitutions(std::string_view wild_type, int64_t offset);

}  // namespace plume

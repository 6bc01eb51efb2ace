// Variants as people write them: A24G, Ala24Gly or p.Ala24Gly, several at once, or WT.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

struct WrittenSubstitution {
  int64_t number;
  char from;
  char to;  // One of the standard 20.
};

// None for the wild type.
absl::StatusOr<std::vector<WrittenSubstitution>> ParseNotation(std::string_view text);

}  // namespace plume

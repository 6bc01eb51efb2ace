#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace plume {

struct StandardPdb {
  std::string text;           // The first model's atoms and TERs, on the lines where they were.
  size_t skipped_frames = 0;  // Repeats of the same atoms, other than as numbered models.
};

// PDB as simulation packages and older archives write it, in the columns that gemmi expects.
// Molecules that have neither a chain id nor a segment get the segments 1, 2 and so on. Fails where
// gemmi would misread: on a backbone coordinate that is no number, and on a second structure.
absl::StatusOr<StandardPdb> Standardise(std::string_view text);

}  // namespace plume

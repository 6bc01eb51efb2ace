#pragma once

#include "absl/status/status.h"

namespace plume {

// Adds the flags for the settings that an error of core concerns: "... (--max-residues)".
absl::Status WithFlagNames(const absl::Status& status);

}  // namespace plume

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace plume {

// The instruction sets that this build and this CPU share, best first, such as "AVX2".
std::vector<std::string> AvailableInstructionSets();

// The one that the kernels use: the best, unless another was chosen.
std::string CurrentInstructionSet();

// Switches every kernel in the process. Call it while none is running.
absl::Status UseInstructionSet(std::string_view name);

}  // namespace plume

#pragma once

#include <gemmi/model.hpp>
#include <string_view>

#include "absl/status/statusor.h"

namespace plume {

// Fills in the columns that gemmi needs but many programs leave out. Throws as gemmi does.
absl::StatusOr<gemmi::Structure> ParseMmcif(std::string_view text);

}  // namespace plume

#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace plume {

// Plume has one vocabulary. This fails if the folder's tokenizer would give other ids.
absl::Status CheckTokenizer(const std::filesystem::path& folder);

}  // namespace plume

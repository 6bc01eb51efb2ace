#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace plume {

struct NamedScore {
  std::string variant;
  float score;
};

// Draws a heat map with a column for each residue, numbered from `offset`, as a PNG. Only
// single substitutions are shown.
absl::Status WriteVariantPicture(const std::filesystem::path& path, const std::string& title,
                                 std::string_view wild_type, int64_t offset,
                                 std::span<const NamedScore> scores);

}  // namespace plume

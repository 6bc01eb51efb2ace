#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "absl/status/status.h"

namespace plume {

// Draws a [length, length] map of probabilities as a PNG with axes and a colour scale. NaN is grey.
absl::Status WriteContactPicture(const std::filesystem::path& path, const std::string& title,
                                 std::span<const float> probabilities, size_t length);

}  // namespace plume

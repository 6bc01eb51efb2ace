#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "core/tasks/contacts/true_contacts.h"

namespace plume {

// Draws a [length, length] map of probabilities as a PNG with axes and a colour scale. NaN is grey.
// `truth` is null, or takes the lower triangle.
absl::Status WriteContactPicture(const std::filesystem::path& path, const std::string& title,
                                 std::span<const float> probabilities, size_t length,
                                 const TrueContacts* truth);

}  // namespace plume

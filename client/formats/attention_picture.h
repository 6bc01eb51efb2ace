#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "absl/status/status.h"

namespace plume {

struct AttentionTrack {
  std::string caption;
  std::span<const float> weights;  // One for each residue.
};

// Draws each track as bars along the sequence, on a scale of its own, as a PNG.
absl::Status WriteAttentionPicture(const std::filesystem::path& path, const std::string& title,
                                   std::span<const AttentionTrack> tracks, size_t length);

}  // namespace plume

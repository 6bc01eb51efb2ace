// One file's way from the Hugging Face hub to the disk.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/reporter.h"
#include "core/checkpoints/http.h"

namespace plume {

bool IsCommitHash(std::string_view text);

// Both are hexadecimal, and so safe in a path.
struct HubFileInfo {
  std::string commit;
  std::string checksum;  // SHA-256 of a large file, Git's blob hash of a small one.
};

absl::StatusOr<HubFileInfo> AskHub(const HttpRequest& request);

// Resumes an earlier try if there was one. `destination` appears only whole and checked.
// The caller keeps other processes away from it.
absl::Status DownloadChecked(const HttpRequest& request, std::string_view checksum,
                             const std::filesystem::path& destination, const Reporter& reporter);

}  // namespace plume

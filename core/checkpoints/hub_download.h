// One file's way from the Hugging Face hub to the disk.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/checkpoints/http.h"

namespace plume {

bool IsCommitHash(std::string_view text);

struct HubFileInfo {
  // These two are hexadecimal, and so safe in a path.
  std::string commit;
  std::string blob;
  // Whether `blob` is a hash of the content. A mirror's ETag may mean nothing, and then only the
  // size can be checked.
  bool hashed = false;
  std::optional<uint64_t> size;
};

absl::StatusOr<HubFileInfo> AskHub(const HttpRequest& request);

// Completes `partial`, from which the caller keeps other processes away, and checks it.
absl::Status DownloadChecked(const HttpRequest& request, const HubFileInfo& info,
                             const std::filesystem::path& partial);

}  // namespace plume

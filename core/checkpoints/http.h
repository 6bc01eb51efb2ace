#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/reporter.h"

namespace plume {

struct HttpRequest {
  std::string url;
  std::string bearer_token;  // Not passed on when a redirect leads to another host.
  Reporter reporter;  // Hears of each wait for a server that is busy, and may stop a transfer.
};

struct HttpReply {
  int code = 0;
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string redirect_url;
};

// Both wait and try again if the server answers 429, for as long as its headers say.

// Follows no redirect. A reply with an error code is still a reply.
absl::StatusOr<HttpReply> HttpHead(const HttpRequest& request);

// Appends to `file` what it still lacks. Progress counts the whole file, in bytes. UNAVAILABLE
// means that another try may get further, and OUT_OF_RANGE that the server will not resume.
absl::Status HttpResume(const HttpRequest& request, const std::filesystem::path& file,
                        absl::FunctionRef<void(int64_t done, int64_t total)> progress);

}  // namespace plume

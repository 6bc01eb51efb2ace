#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace plume {

struct HttpRequest {
  std::string url;
  std::string bearer_token;  // Not passed on when a redirect leads to another host.
};

struct HttpReply {
  int code = 0;
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string redirect_url;
};

// Follows no redirect. A reply with an error code is still a reply.
absl::StatusOr<HttpReply> HttpHead(const HttpRequest& request);

// Appends to `file` what it still lacks. Progress counts the whole file, in bytes. UNAVAILABLE
// means that another try may get further, and OUT_OF_RANGE that the server will not resume.
absl::Status HttpResume(const HttpRequest& request, const std::filesystem::path& file,
                        absl::FunctionRef<void(int64_t done, int64_t total)> progress);

}  // namespace plume

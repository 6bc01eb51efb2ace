#pragma once

#include <string>

#include "absl/status/status.h"
#include "server/http/route.h"

namespace plume::http {

int HttpCodeOf(const absl::Status& failure);

// In the form that the clients of this path read.
Response Explain(const absl::Status& failure, const std::string& path);

// Why the library answered with this code before any route was reached.
absl::Status CauseOf(int http_code);

}  // namespace plume::http

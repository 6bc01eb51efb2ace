// Keys and tokens come from files, so that they show up in no command line. For each function an
// empty path gives an empty result, and no error quotes the content.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace plume {

// A certificate or key in PEM form.
absl::StatusOr<std::string> ReadPem(const std::string& path);

// One word of printable ASCII. White space around it is dropped.
absl::StatusOr<std::string> ReadToken(const std::string& path);

}  // namespace plume

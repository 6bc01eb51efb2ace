#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "client/commands/job.h"

namespace plume {

struct ContactsOptions {
  std::string top;  // "N", "L" or "L/N". Empty if not given.
  std::optional<uint32_t> min_separation;
  std::string png_folder;
  std::string truth;  // A structure file.
  std::string chain;  // Empty for its first protein chain.
};

// plume contacts
absl::Status RunContacts(const JobOptions& common, const ContactsOptions& options,
                         const Connect& connect);

}  // namespace plume

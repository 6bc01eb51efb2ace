#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/array_writer.h"
#include "client/jobs/output.h"

namespace plume {

// Writes the named tensor of each reply to `path`, whose extension picks the format.
// `metadata` adds to what the replies say about how the file was made.
absl::StatusOr<std::unique_ptr<Output>> CreateArrayOutput(const std::string& path,
                                                          const std::string& tensor,
                                                          ArrayLayout layout, Metadata metadata);

}  // namespace plume

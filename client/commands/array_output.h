#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/commands/job.h"
#include "client/formats/array_writer.h"

namespace plume {

// In lower case, with its dot.
std::string ExtensionOf(const std::string& path);

// Writes the named tensor of each reply to options.output, whose extension picks the format.
// `metadata` adds to what the options and the replies say about how the file was made.
absl::StatusOr<std::unique_ptr<Output>> CreateArrayOutput(const JobOptions& options,
                                                          const std::string& tensor,
                                                          ArrayLayout layout, Metadata metadata);

}  // namespace plume

#pragma once

#include <memory>
#include <string>

#include <optional>
#include "absl/status/statusor.h"
#include "client/formats/structure_file.h"
#include "client/jobs/output.h"

namespace plume {

// The top pairs as TSV, on standard output if `path` is empty.
absl::StatusOr<std::unique_ptr<Output>> CreatePairTable(const std::string& path);

// The top pairs on standard output, for reading.
std::unique_ptr<Output> CreatePairSummary();

// Each dense map as <folder>/<key>.png, beside the true contacts if they are given.
absl::StatusOr<std::unique_ptr<Output>> CreatePictures(const std::string& folder,
                                                       std::optional<ProteinChain> truth);

}  // namespace plume

// Users' files, as the fitting of heads takes them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tasks/contacts/fit_contacts.h"
#include "core/tasks/labels/fit_labels.h"

namespace plume {

absl::StatusOr<std::vector<TrainingRow>> ReadTrainingRows(const std::string& path,
                                                          const Reporter& reporter);

// Each argument is a file or a folder, or FILE:CHAIN.
absl::StatusOr<std::vector<TrainingChain>> ReadTrainingChains(
    const std::vector<std::string>& arguments, const std::string& default_chain,
    const Reporter& reporter);

}  // namespace plume

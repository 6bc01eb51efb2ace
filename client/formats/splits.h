#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/table.h"

namespace plume {

// In lower case, with "train", "valid" and "test" for their other names, such as "dev".
std::string SplitName(std::string_view given);

// Each row's, or none if the table has no split. That is the column `split`, or else the one that
// holds such names, whatever its title. A column such as `validation`, of true and false, adds to
// it.
absl::StatusOr<std::vector<std::string>> ReadSplits(const Table& table,
                                                    const std::vector<size_t>& taken_columns);

}  // namespace plume

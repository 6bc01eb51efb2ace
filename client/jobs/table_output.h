#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/table_writer.h"
#include "client/jobs/output.h"

namespace plume {

using AddRows = std::function<absl::Status(const RecordInfo&, const Reply&, TableWriter&)>;

// Each reply as rows of a TSV or CSV file, or on standard output if `path` is empty.
absl::StatusOr<std::unique_ptr<Output>> CreateTableOutput(const std::string& path,
                                                          std::vector<std::string> titles,
                                                          AddRows add_rows);

}  // namespace plume

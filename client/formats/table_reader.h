#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/table.h"

namespace plume {

inline constexpr size_t kMaxTableBytes = size_t{2} << 30;

// Reads a workbook if the path ends in .xlsx, and otherwise text with tabs, commas, semicolons or
// spaces between cells, gzipped or not. The titles are the first of the top rows that fit best.
absl::StatusOr<Table> ReadTable(const std::string& path, const WantedColumns& wanted);

}  // namespace plume

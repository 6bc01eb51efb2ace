#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

inline constexpr size_t kMaxTableBytes = size_t{2} << 30;

struct Table {
  struct Row {
    size_t line;                     // Where it starts, from 1.
    std::vector<std::string> cells;  // One for each title, as written.
  };

  // Ignores letter case, and spaces around a title.
  std::optional<size_t> Column(std::string_view title) const;

  std::string name;  // The path, as messages should call it.
  std::vector<std::string> titles;
  std::vector<Row> rows;
};

// Reads text with tabs, commas or semicolons between cells, gzipped or not. The titles are the
// first row that has all of `required`. Rows above it, empty rows and repeats of it are left out.
absl::StatusOr<Table> ReadTable(const std::string& path, const std::vector<std::string>& required);

}  // namespace plume

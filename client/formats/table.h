#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace plume {

// A column that a reader of a table looks for.
struct WantedColumn {
  std::vector<std::string> titles;  // Its own, and then others that people give it.
  bool required = true;
  // Whether a cell could be of this column. It tells row names from a column with no title.
  bool (*suits)(std::string_view cell) = nullptr;
};

using WantedColumns = std::vector<WantedColumn>;

struct Table {
  struct Row {
    size_t line;                     // Where it starts, from 1.
    std::vector<std::string> cells;  // One for each title, as written, in any encoding.
  };

  // Ignores letter case, and spaces and a leading '#' around a title, and reads ' ' as '_'.
  std::optional<size_t> Column(std::string_view title) const;

  // By the first of its titles that the table has.
  std::optional<size_t> Column(const WantedColumn& wanted) const;

  // How well `titles` fit: 2 if every required column has its own title, 1 if each has some title,
  // and otherwise 0.
  int Fit(const WantedColumns& wanted) const;

  // Gives each row a cell for each title, and drops empty rows and repeats of the titles. The
  // wanted columns must each be there once, and be UTF-8.
  absl::Status Tidy(const WantedColumns& wanted);

  std::string name;  // The path, as messages should call it.
  std::vector<std::string> titles;
  std::vector<Row> rows;
};

inline constexpr size_t kMostRowsBeforeTitles = 30;

bool IsBlank(std::string_view cell);

// In lower case, and as Table::Column compares it.
std::string PlainTitle(std::string_view title);

// Such as "sequence and labels".
std::string RequiredTitles(const WantedColumns& wanted);

}  // namespace plume

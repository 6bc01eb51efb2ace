#include "client/formats/splits.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/label_cells.h"
#include "client/formats/line_reader.h"
#include "core/base/status.h"

namespace plume {
namespace {

bool IsSplit(std::string_view name) { return name == "train" || name == "valid" || name == "test"; }

// Nothing for a cell that is neither. An empty one is false.
std::optional<bool> Truth(std::string_view cell) {
  const std::string word = absl::AsciiStrToLower(Trimmed(cell));
  if (word == "true" || word == "yes" || word == "1" || word == "1.0") return true;
  if (word == "false" || word == "no" || word == "0" || word == "0.0" || word.empty() ||
      IsMissing(Trimmed(cell)))
    return false;
  return std::nullopt;
}

absl::StatusOr<std::optional<size_t>> FindNames(const Table& table,
                                                const std::vector<size_t>& columns) {
  std::optional<size_t> found = table.Column("split");
  if (found) return found;
  for (const size_t column : columns) {
    const size_t names = std::ranges::count_if(table.rows, [&](const Table::Row& row) {
      constexpr size_t kLongestName = 20;
      return row.cells[column].size() < kLongestName && IsSplit(SplitName(row.cells[column]));
    });
    const size_t blanks = std::ranges::count_if(
        table.rows, [&](const Table::Row& row) { return IsBlank(row.cells[column]); });
    if (names == 0 || 2 * names < table.rows.size() - blanks) continue;
    if (found) {
      return InvalidArgument(table.name, ": the columns '", Printable(table.titles[*found]),
                             "' and '", Printable(table.titles[column]),
                             "' both hold a split; call the one to use 'split'");
    }
    found = column;
  }
  return found;
}

// A mark takes a row out of training, and leaves any other split as it is.
void ApplyMarks(const Table& table, size_t column, std::vector<std::string>& splits) {
  const std::string marked = SplitName(absl::StripPrefix(PlainTitle(table.titles[column]), "is_"));
  const auto has_truth = [&](const Table::Row& row) {
    return Truth(row.cells[column]).has_value();
  };
  if (!IsSplit(marked) || !std::ranges::all_of(table.rows, has_truth)) return;
  splits.resize(table.rows.size(), "train");
  for (size_t i = 0; i < splits.size(); ++i) {
    const bool mark = Truth(table.rows[i].cells[column]) == true;
    if (splits[i] != "train") continue;
    if (marked == "train" && !mark) splits[i] = "test";
    if (mark) splits[i] = marked;
  }
}

}  // namespace

std::string SplitName(std::string_view given) {
  std::string name = absl::AsciiStrToLower(Trimmed(given));
  if (name == "training") return "train";
  if (name == "val" || name == "validation" || name == "validate" || name == "dev" ||
      name == "development")
    return "valid";
  return name == "testing" ? "test" : name;
}

absl::StatusOr<std::vector<std::string>> ReadSplits(const Table& table,
                                                    const std::vector<size_t>& taken_columns) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < table.titles.size(); ++column) {
    if (std::ranges::count(taken_columns, column) == 0) columns.push_back(column);
  }
  std::vector<std::string> splits;
  PLUME_ASSIGN_OR_RETURN(const std::optional<size_t> names, FindNames(table, columns));
  if (names) {
    for (const Table::Row& row : table.rows) splits.push_back(SplitName(row.cells[*names]));
  }
  // Last comes `train`, whose other rows are for testing only if no column says what they are.
  std::ranges::stable_partition(columns, [&](size_t column) {
    return !absl::StrContains(PlainTitle(table.titles[column]), "train");
  });
  for (const size_t column : columns) ApplyMarks(table, column, splits);
  return splits;
}

}  // namespace plume

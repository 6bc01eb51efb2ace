#include "client/formats/label_table.h"

#include <map>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/formats/line_reader.h"
#include "client/formats/table_reader.h"
#include "core/base/status.h"

namespace plume {

std::string LabelTable::CountSplits() const {
  constexpr size_t kMostListed = 8;
  std::map<std::string_view, size_t> counts;
  for (const LabelRow& row : rows) ++counts[row.split];
  std::vector<std::string> parts;
  for (const auto& [split, count] : counts | std::views::take(kMostListed)) {
    parts.push_back(absl::StrCat(count, " '", split, "'"));
  }
  return absl::StrJoin(parts, ", ") + (counts.size() > kMostListed ? ", ..." : "");
}

absl::StatusOr<LabelTable> ReadLabelTable(const std::string& path) {
  PLUME_ASSIGN_OR_RETURN(const Table table, ReadTable(path, {"id", "sequence", "labels"}));
  LabelTable result = {table.name, table.Column("split").has_value()};
  for (const Table::Row& row : table.rows) {
    const auto cell = [&](std::string_view title) {
      const std::optional<size_t> column = table.Column(title);
      return std::string(column ? Trimmed(row.cells[*column]) : "");
    };
    LabelRow& added = result.rows.emplace_back(
        LabelRow{row.line, cell("id"), cell("sequence"), {}, absl::AsciiStrToLower(cell("split"))});
    for (const std::string_view label : absl::StrSplit(cell("labels"), absl::ByAnyChar(";\n"))) {
      if (!Trimmed(label).empty()) added.labels.emplace_back(Trimmed(label));
    }
  }
  return result;
}

}  // namespace plume

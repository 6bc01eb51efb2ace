#include "client/formats/table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/formats/line_reader.h"
#include "core/base/status.h"

namespace plume {

bool IsBlank(std::string_view cell) { return Trimmed(cell).empty(); }

std::string PlainTitle(std::string_view title) {
  std::string plain = absl::AsciiStrToLower(Trimmed(absl::StripPrefix(Trimmed(title), "#")));
  std::ranges::replace(plain, ' ', '_');
  return plain;
}

std::string RequiredTitles(const WantedColumns& wanted) {
  std::vector<std::string_view> titles;
  for (const WantedColumn& column : wanted) {
    if (column.required) titles.push_back(column.titles[0]);
  }
  return absl::StrJoin(titles, " and ");
}

std::optional<size_t> Table::Column(std::string_view title) const {
  const auto found = std::ranges::find(titles, title, PlainTitle);
  return found == titles.end() ? std::nullopt : std::optional<size_t>(found - titles.begin());
}

std::optional<size_t> Table::Column(const WantedColumn& wanted) const {
  for (const std::string& title : wanted.titles) {
    if (const std::optional<size_t> column = Column(title)) return column;
  }
  return std::nullopt;
}

int Table::Fit(const WantedColumns& wanted) const {
  int fit = 2;
  for (const WantedColumn& each : wanted) {
    if (!each.required) continue;
    const std::optional<size_t> column = Column(each);
    if (!column) return 0;
    if (!absl::EqualsIgnoreCase(Trimmed(titles[*column]), each.titles[0])) fit = 1;
  }
  return fit;
}

absl::Status Table::Tidy(const WantedColumns& wanted) {
  for (Row& row : rows) row.cells.resize(titles.size());
  std::erase_if(rows, [&](const Row& row) {
    return std::ranges::all_of(row.cells, IsBlank) || row.cells == titles;
  });
  if (rows.empty()) return InvalidArgument("there is no row below the titles");
  for (const WantedColumn& each : wanted) {
    const std::optional<size_t> column = Column(each);
    if (!column) continue;
    const std::string& title = titles[*column];
    if (std::ranges::count(titles, PlainTitle(title), PlainTitle) > 1) {
      return InvalidArgument("two columns are called '", title, "'");
    }
    for (const Row& row : rows) {
      if (IsText(row.cells[*column])) continue;
      return InvalidArgument("line ", row.line, ": '", title,
                             "' is not UTF-8 text; save the table as UTF-8");
    }
  }
  return absl::OkStatus();
}

}  // namespace plume

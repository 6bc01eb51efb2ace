#include "client/formats/table_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/line_reader.h"
#include "client/formats/workbook.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr size_t kMaxRowBytes = size_t{4} << 20;

// Takes one row of RFC 4180 off the front of `text`. As in spreadsheets, a quote is special only at
// the start of a cell, and what follows the closing one belongs to the cell.
absl::StatusOr<std::vector<std::string>> TakeRow(std::string_view& text, char separator) {
  std::string_view rest = text.substr(0, kMaxRowBytes);
  std::vector<std::string> cells;
  const auto take_until = [&](std::initializer_list<char> stops) {
    const size_t length = std::ranges::find_first_of(rest, stops) - rest.begin();
    cells.back() += rest.substr(0, length);
    const char stop = length < rest.size() ? rest[length] : '\0';
    rest.remove_prefix(std::min(length + 1, rest.size()));
    return stop;
  };
  while (!rest.empty()) {
    cells.emplace_back();
    if (absl::ConsumePrefix(&rest, "\"")) {
      while (take_until({'"'}) == '"' && absl::ConsumePrefix(&rest, "\"")) cells.back() += '"';
    }
    if (take_until({separator, '\n'}) == '\n') {
      text.remove_prefix(rest.data() - text.data());
      return cells;
    }
  }
  return InvalidArgument("a quote is never closed, or the row is over ", kMaxRowBytes >> 20U,
                         " MiB");
}

// Where the titles are, and what follows from them.
struct Layout {
  int fit = 0;
  char separator = 0;
  size_t line = 0;
  std::vector<std::string> titles;
  std::string_view rows;
};

absl::StatusOr<Layout> FindTitles(std::string_view text, const WantedColumns& wanted) {
  Layout best;
  // Any sentence has spaces, so they count only if nothing else fits.
  for (const std::string_view separators : {"\t,;", " "}) {
    std::string_view rest = text;
    for (size_t line = 1; line <= kMostRowsBeforeTitles && !rest.empty(); ++line) {
      const std::string_view row = rest.substr(0, rest.find('\n') + 1);
      rest.remove_prefix(row.size());
      for (const char separator : separators) {
        std::string_view unread = row;
        const Table table = {.titles =
                                 TakeRow(unread, separator).value_or(std::vector<std::string>())};
        if (const int fit = table.Fit(wanted); fit > best.fit) {
          best = {fit, separator, line, table.titles, rest};
        }
      }
    }
    if (best.fit > 0) return best;
  }
  return InvalidArgument("no title row has the columns ", RequiredTitles(wanted),
                         " between tabs, commas, semicolons or spaces; the first line is '",
                         Printable(text.substr(0, std::min<size_t>(text.find('\n'), 100))), "'");
}

absl::Status ReadRows(const Layout& layout, Table& table) {
  size_t line = layout.line + 1;
  for (std::string_view text = layout.rows; !text.empty();) {
    const std::string_view before = text;
    absl::StatusOr<std::vector<std::string>> cells = TakeRow(text, layout.separator);
    if (!cells.ok()) return At(absl::StrCat("line ", line), cells.status());
    const auto swallows_a_row = [&](const std::string& cell) {
      return absl::StrContains(cell, '\n') &&
             std::ranges::count(cell, layout.separator) + 1 >= table.titles.size();
    };
    if (std::ranges::any_of(*cells, swallows_a_row)) {
      return InvalidArgument(
          "line ", line, ": a quote is not closed in its cell, which would swallow the next row");
    }
    while (cells->size() > table.titles.size() && IsBlank(cells->back())) cells->pop_back();
    if (!std::ranges::all_of(*cells, IsBlank) && *cells != table.titles) {
      table.rows.push_back({line, *std::move(cells)});
    }
    line += std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
  }
  return absl::OkStatus();
}

// R's write.table starts each row with its name, and gives that column no title. A row may also be
// one cell too long by mistake, so the shift needs evidence.
bool HasRowNames(const Table& table, const WantedColumns& wanted) {
  const size_t width = table.titles.size();
  const auto cells = [](const Table::Row& row) { return row.cells.size(); };
  if (table.rows.empty() || cells(*std::ranges::max_element(table.rows, {}, cells)) != width + 1)
    return false;
  for (const WantedColumn& each : wanted) {
    const std::optional<size_t> column = table.Column(each);
    if (!column || each.suits == nullptr) continue;
    const auto suiting = [&](size_t index) {
      return std::ranges::count_if(table.rows, [&](const Table::Row& row) {
        return index < row.cells.size() && each.suits(Trimmed(row.cells[index]));
      });
    };
    if (const auto gain = suiting(*column + 1) - suiting(*column); gain != 0) return gain > 0;
  }
  return false;
}

absl::StatusOr<Table> ParseText(std::string_view text, const WantedColumns& wanted) {
  PLUME_ASSIGN_OR_RETURN(const Layout layout, FindTitles(text, wanted));
  Table table = {.titles = layout.titles};
  while (IsBlank(table.titles.back())) table.titles.pop_back();
  PLUME_RETURN_IF_ERROR(ReadRows(layout, table));
  if (HasRowNames(table, wanted)) table.titles.emplace(table.titles.begin());
  for (const Table::Row& row : table.rows) {
    if (row.cells.size() <= table.titles.size()) continue;
    return InvalidArgument("line ", row.line, ": it has ", row.cells.size(),
                           " cells but there are ", table.titles.size(),
                           " titles; a cell that holds '", absl::CHexEscape({&layout.separator, 1}),
                           "' needs double quotes around it");
  }
  return table;
}

}  // namespace

absl::StatusOr<Table> ReadTable(const std::string& path, const WantedColumns& wanted) {
  const std::string name = path == "-" ? "standard input" : path;
  absl::StatusOr<Table> table;
  if (absl::EndsWithIgnoreCase(path, ".xlsx") || absl::EndsWithIgnoreCase(path, ".xlsm")) {
    table = ReadWorkbook(path, wanted);
  } else {
    PLUME_ASSIGN_OR_RETURN(const std::string text, ReadText(path, kMaxTableBytes));
    table = ParseText(text, wanted);
  }
  PLUME_RETURN_IF_ERROR(At(name, table.ok() ? table->Tidy(wanted) : table.status()));
  table->name = name;
  return table;
}

}  // namespace plume

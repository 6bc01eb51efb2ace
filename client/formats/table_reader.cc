#include "client/formats/table_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/formats/line_reader.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr size_t kMostLinesBeforeTitles = 30;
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

bool IsBlank(std::string_view cell) { return Trimmed(cell).empty(); }

// Leaves `text` after the titles, and returns the separator.
absl::StatusOr<char> TakeTitles(std::string_view& text, const std::vector<std::string>& required,
                                Table& table, size_t& line) {
  const std::string_view first_line = text.substr(0, std::min<size_t>(text.find('\n'), 100));
  for (line = 1; line <= kMostLinesBeforeTitles && !text.empty(); ++line) {
    const std::string_view row = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(row.size());
    for (const char separator : {'\t', ',', ';'}) {
      std::string_view unread = row;
      table.titles = TakeRow(unread, separator).value_or(std::vector<std::string>());
      const auto present = [&](const std::string& title) {
        return table.Column(title).has_value();
      };
      if (std::ranges::all_of(required, present)) return separator;
    }
  }
  return InvalidArgument("no title row has the columns ", absl::StrJoin(required, ", "),
                         " between tabs, commas or semicolons; the first line is '",
                         Printable(first_line), "'");
}

absl::Status CheckRow(const std::vector<std::string>& cells, size_t columns, char separator) {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!IsText(cells[i])) return InvalidArgument("it is not UTF-8 text; save the table as UTF-8");
    if (i >= columns && !IsBlank(cells[i])) {
      return InvalidArgument("it has ", cells.size(), " cells but there are ", columns,
                             " titles; a cell that holds '", absl::CHexEscape({&separator, 1}),
                             "' needs double quotes around it");
    }
    if (absl::StrContains(cells[i], '\n') &&
        std::ranges::count(cells[i], separator) + 1 >= columns) {
      return InvalidArgument("a quote is not closed in its cell, which would swallow the next row");
    }
  }
  return absl::OkStatus();
}

absl::Status Parse(std::string_view text, const std::vector<std::string>& required, Table& table) {
  size_t line = 0;
  PLUME_ASSIGN_OR_RETURN(const char separator, TakeTitles(text, required, table, line));
  while (IsBlank(table.titles.back())) table.titles.pop_back();
  for (const std::string& title : table.titles) {
    const auto same = [&](const std::string& other) {
      return absl::EqualsIgnoreCase(Trimmed(other), Trimmed(title));
    };
    const bool needed = std::ranges::any_of(required, same);
    if (needed && std::ranges::count_if(table.titles, same) > 1) {
      return InvalidArgument("two columns are called '", Printable(title), "'");
    }
  }
  for (++line; !text.empty();) {
    const std::string_view before = text;
    absl::StatusOr<std::vector<std::string>> cells = TakeRow(text, separator);
    PLUME_RETURN_IF_ERROR(
        At(absl::StrCat("line ", line),
           cells.ok() ? CheckRow(*cells, table.titles.size(), separator) : cells.status()));
    cells->resize(table.titles.size());
    if (!std::ranges::all_of(*cells, IsBlank) && *cells != table.titles) {
      table.rows.push_back({line, *std::move(cells)});
    }
    line += std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
  }
  return table.rows.empty() ? InvalidArgument("there is no row below the titles")
                            : absl::OkStatus();
}

}  // namespace

std::optional<size_t> Table::Column(std::string_view title) const {
  for (size_t column = 0; column < titles.size(); ++column) {
    if (absl::EqualsIgnoreCase(Trimmed(titles[column]), title)) return column;
  }
  return std::nullopt;
}

absl::StatusOr<Table> ReadTable(const std::string& path, const std::vector<std::string>& required) {
  PLUME_ASSIGN_OR_RETURN(const std::string text, ReadText(path, kMaxTableBytes));
  Table table = {.name = path == "-" ? "standard input" : path};
  PLUME_RETURN_IF_ERROR(At(table.name, Parse(text, required, table)));
  return table;
}

}  // namespace plume

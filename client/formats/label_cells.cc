#include "client/formats/label_cells.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/line_reader.h"
#include "core/base/status.h"

namespace plume {
namespace {

using Parts = std::vector<std::string_view>;

Parts Split(std::string_view text, std::string_view separators) {
  Parts parts;
  for (const std::string_view part : absl::StrSplit(text, absl::ByAnyChar(separators))) {
    if (!IsBlank(part)) parts.push_back(Trimmed(part));
  }
  return parts;
}

// What is between the brackets of [...], {...}, (...) or c(...).
std::optional<std::string_view> Inside(std::string_view cell) {
  for (const std::string_view brackets : {"[]", "{}", "()", "c()", "set()", "list()"}) {
    const size_t opening = brackets.size() - 1;
    if (cell.size() > opening && cell.starts_with(brackets.substr(0, opening)) &&
        cell.ends_with(brackets.back())) {
      return Trimmed(cell.substr(opening, cell.size() - brackets.size()));
    }
  }
  return std::nullopt;
}

// 'a', "b", with or without the commas. Nothing for any other text.
std::optional<std::vector<std::string>> QuotedItems(std::string_view text) {
  std::vector<std::string> items;
  for (size_t at = 0; (at = text.find_first_not_of(", \n", at)) != std::string_view::npos; ++at) {
    const char quote = text[at];
    if (quote != '\'' && quote != '"') return std::nullopt;
    std::string item;
    for (++at; at < text.size() && text[at] != quote; ++at) {
      if (text[at] == '\\' && at + 1 < text.size() && absl::ascii_ispunct(text[at + 1])) ++at;
      item += text[at];
    }
    if (at == text.size()) return std::nullopt;
    if (!IsBlank(item)) items.emplace_back(Trimmed(item));
  }
  return items;
}

// Such as GO:0005737, PF00069 or 2.7.11.1.
bool IsAccession(std::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(":._-", c);
  };
  return std::ranges::all_of(word, is_plain) &&
         (std::ranges::count_if(word, absl::ascii_isdigit) >= 4 ||
          std::ranges::count(word, '.') == 3);
}

// A piece is what stands between two semicolons. It is one label, or a list with other separators.
class Pieces {
 public:
  void Add(std::string_view cell) {
    semicolons_ |= absl::StrContains(cell, ';');
    bars_ |= absl::StrContains(cell, '|');
    for (const std::string_view piece : Split(cell, ";\n")) {
      if (!whole_.insert(piece).second) continue;
      for (const std::string_view part : Split(piece, ",")) ++pieces_with_[part];
    }
  }

  absl::StatusOr<Parts> LabelsOf(std::string_view piece) const {
    Parts words = Split(piece, ",| \t");
    if (std::ranges::all_of(words, IsAccession)) return words;
    Parts parts = Split(piece, ",|");
    const auto stands_alone = [&](std::string_view part) { return whole_.contains(part); };
    if (parts.size() > 1 && std::ranges::all_of(parts, stands_alone)) return parts;
    if (semicolons_ || (!bars_ && parts.size() < 2)) return Parts{piece};
    if (bars_) return Split(piece, "|");
    const auto is_shared = [&](std::string_view part) { return pieces_with_.at(part) > 1; };
    const auto is_word = [](std::string_view part) {
      return !absl::StrContains(part, ' ') && !absl::StrContains(part, '-');
    };
    if (std::ranges::any_of(parts, is_shared) || std::ranges::all_of(parts, is_word)) return parts;
    return InvalidArgument("'", piece,
                           "' may be one label or several; put ';' between labels, or "
                           "after a label whose name has a comma");
  }

 private:
  bool semicolons_ = false;
  bool bars_ = false;
  std::set<std::string_view> whole_;
  std::map<std::string_view, size_t> pieces_with_;
};

}  // namespace

bool IsMissing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"NA",  "N/A", "n/a",         "#N/A", "<NA>",
                                         "NaN", "nan", "None",        "NULL", "null",
                                         "-",   "\\N", "character(0)"};
  return std::ranges::count(kWords, cell) > 0;
}

absl::StatusOr<LabelLists> ReadLabelCells(const Table& table, size_t column) {
  Parts cells;
  size_t missing = 0;
  for (const Table::Row& row : table.rows) {
    const std::string_view cell = Trimmed(row.cells[column]);
    if (IsMissing(cell)) ++missing;
    cells.push_back(IsMissing(cell) ? "" : cell);
  }
  // A name such as [2Fe-2S] has brackets too, but not in every row.
  const bool all_lists = std::ranges::all_of(
      cells, [](std::string_view cell) { return cell.empty() || Inside(cell); });
  LabelLists lists = {std::vector<std::vector<std::string>>(cells.size())};
  Pieces pieces;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (const std::optional<std::string_view> inside = Inside(cells[i])) {
      const auto items = QuotedItems(*inside);
      if (items) lists.by_row[i] = *items;
      if (items || all_lists) cells[i] = items ? "" : *inside;
    }
    pieces.Add(cells[i]);
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    for (const std::string_view piece : Split(cells[i], ";\n")) {
      const absl::StatusOr<Parts> labels = pieces.LabelsOf(piece);
      if (!labels.ok())
        return At(absl::StrCat(table.name, ": line ", table.rows[i].line), labels.status());
      lists.by_row[i].insert(lists.by_row[i].end(), labels->begin(), labels->end());
      if (labels->size() < 2 || !lists.notes.empty()) continue;
      lists.notes = absl::StrCat(table.name, ": note: cells such as '", piece,
                                 "' are read as several labels\n");
    }
  }
  if (missing > 0) {
    absl::StrAppend(&lists.notes, table.name, ": note: NA or the like is read as no label, in ",
                    missing, " of the rows; if it is one, write it as 'NA;'\n");
  }
  return lists;
}

}  // namespace plume

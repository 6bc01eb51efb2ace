#include "client/formats/label_table.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/formats/label_cells.h"
#include "client/formats/line_reader.h"
#include "client/formats/splits.h"
#include "client/formats/table_reader.h"
#include "core/base/status.h"

namespace plume {
namespace {

bool IsLikeAProtein(std::string_view cell) {
  constexpr size_t kShortest = 8;  // Past most names of genes and rows.
  const auto is_residue = [](char c) {
    return absl::StrContains("ACDEFGHIKLMNPQRSTVWYX*", absl::ascii_toupper(c));
  };
  return cell.size() >= kShortest && std::ranges::all_of(cell, is_residue);
}

// A table from a GAF file or a database has a row for each pair of a protein and a label.
absl::Status JoinRepeats(LabelTable& table) {
  std::map<std::array<std::string_view, 3>, LabelRow*> firsts;
  std::vector<LabelRow*> kept;
  for (LabelRow& row : table.rows) {
    // Without ids, two proteins in different splits may just have the same sequence.
    const std::string_view split = row.id.empty() ? std::string_view(row.split) : "";
    const auto [first, is_new] = firsts.try_emplace({row.id, row.sequence, split}, &row);
    LabelRow& protein = *first->second;
    if (is_new) {
      kept.push_back(&row);
    } else if (protein.split == row.split) {
      protein.labels.insert(protein.labels.end(), row.labels.begin(), row.labels.end());
    } else {
      return InvalidArgument(table.name, ": ", row.id, " is in '", protein.split, "' on line ",
                             protein.line, " but in '", row.split, "' on line ", row.line,
                             "; keep a protein's rows in one split");
    }
  }
  if (kept.size() == table.rows.size()) return absl::OkStatus();
  absl::StrAppend(&table.notes, table.name, ": note: rows of one protein are joined, so the ",
                  table.rows.size(), " rows are ", kept.size(), " proteins\n");
  std::vector<LabelRow> rows;
  rows.reserve(kept.size());
  for (LabelRow* row : kept) rows.push_back(std::move(*row));
  table.rows = std::move(rows);
  return absl::OkStatus();
}

}  // namespace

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
  const WantedColumn ids = {
      {"id", "entry", "accession", "protein_id", "identifier", "name", "protein"}, false};
  const WantedColumn sequences = {
      {"sequence", "sequences", "seq", "aa_seq", "protein_sequence"}, true, IsLikeAProtein};
  const WantedColumn labels = {{"labels", "label", "target"}};
  PLUME_ASSIGN_OR_RETURN(const Table table,
                         ReadTable(path, {ids, sequences, labels, {{"split"}, false}}));
  const std::optional<size_t> id_column = table.Column(ids);
  const size_t sequence_column = table.Column(sequences).value_or(0);
  const size_t label_column = table.Column(labels).value_or(0);
  PLUME_ASSIGN_OR_RETURN(LabelLists lists, ReadLabelCells(table, label_column));
  PLUME_ASSIGN_OR_RETURN(const auto splits, ReadSplits(table, {sequence_column, label_column}));

  LabelTable result = {table.name, !splits.empty(), {}, lists.notes};
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const auto& [line, cells] = table.rows[i];
    const std::string_view sequence = Trimmed(cells[sequence_column]);
    result.rows.push_back({line, std::string(id_column ? Trimmed(cells[*id_column]) : ""),
                           std::string(IsMissing(sequence) ? "" : sequence),
                           std::move(lists.by_row[i]), result.has_split ? splits[i] : ""});
  }
  PLUME_RETURN_IF_ERROR(JoinRepeats(result));
  for (LabelRow& row : result.rows) {
    if (row.id.empty()) row.id = absl::StrCat("line_", row.line);
  }
  return result;
}

}  // namespace plume

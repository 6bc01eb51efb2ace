#include "client/formats/workbook.h"

#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz/miniz.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/civil_time.h"
#include "core/base/status.h"

namespace plume {
namespace {

using pugi::xml_node;

// Some writers give every name a namespace's prefix.
std::string_view LocalName(std::string_view name) { return name.substr(name.find(':') + 1); }

std::vector<xml_node> Children(xml_node parent, std::string_view name) {
  std::vector<xml_node> found;
  for (const xml_node child : parent.children()) {
    if (LocalName(child.name()) == name) found.push_back(child);
  }
  return found;
}

xml_node Child(xml_node parent, std::string_view name) {
  return parent.find_child([&](xml_node child) { return LocalName(child.name()) == name; });
}

// Text that is partly bold, say, comes in runs.
std::string TextOf(xml_node string) {
  std::string text = Child(string, "t").child_value();
  for (const xml_node run : Children(string, "r")) text += Child(run, "t").child_value();
  return absl::StrReplaceAll(text, {{"_x000D_", ""}, {"_x005F_", "_"}});
}

bool IsDateFormat(int id, std::string_view code) {
  bool in_literal = false;
  for (const char c : code) {
    if (c == '"' || c == '[' || c == ']') in_literal = !in_literal;
    if (!in_literal && absl::StrContains("dDyY", c)) return true;
  }
  return (id >= 14 && id <= 17) || id == 22;
}

// From 1, for a name such as "AB12".
struct Place {
  explicit Place(std::string_view name) {
    for (; !name.empty() && absl::ascii_isupper(name[0]); name.remove_prefix(1)) {
      column = std::min<size_t>(26 * column + (name[0] - 'A' + 1), 16384);
    }
    if (!absl::SimpleAtoi(name, &line)) line = 0;
  }

  size_t column = 0;
  size_t line = 0;
};

class Workbook {
 public:
  explicit Workbook(mz_zip_archive& zip) : zip_(zip) {}

  absl::StatusOr<Table> Read(const WantedColumns& wanted) {
    PLUME_ASSIGN_OR_RETURN(const pugi::xml_document book, Part("xl/workbook.xml"));
    if (Child(book.document_element(), "workbookPr").attribute("date1904").as_bool()) {
      epoch_ = absl::CivilDay(1904, 1, 1);
    }
    PLUME_RETURN_IF_ERROR(ReadSharedParts());
    std::optional<Table> found;
    for (const xml_node sheet : Children(Child(book.document_element(), "sheets"), "sheet")) {
      const auto id =
          sheet.find_attribute([](const auto& each) { return LocalName(each.name()) == "id"; });
      PLUME_ASSIGN_OR_RETURN(const pugi::xml_document cells, Part(paths_[id.value()]));
      PLUME_ASSIGN_OR_RETURN(std::optional<Table> table,
                             ReadSheet(cells.document_element(), wanted));
      if (!table) continue;
      table->name = sheet.attribute("name").value();
      if (found) {
        return InvalidArgument("the sheets '", found->name, "' and '", table->name,
                               "' both have the columns ", RequiredTitles(wanted),
                               "; keep one, or join them");
      }
      found = std::move(table);
    }
    if (found) return *std::move(found);
    return InvalidArgument("no sheet has a title row with the columns ", RequiredTitles(wanted));
  }

 private:
  absl::StatusOr<pugi::xml_document> Part(const std::string& path) {
    mz_zip_archive_file_stat stat;
    const int index = mz_zip_reader_locate_file(&zip_, path.c_str(), nullptr, 0);
    if (index < 0 || mz_zip_reader_file_stat(&zip_, index, &stat) == 0) {
      return InvalidArgument("it is no Excel workbook: it lacks '", path, "'");
    }
    PLUME_RETURN_IF_ERROR(Spend(stat.m_uncomp_size));
    std::string text(stat.m_uncomp_size, '\0');
    pugi::xml_document part;
    if (mz_zip_reader_extract_to_mem(&zip_, index, text.data(), text.size(), 0) == 0 ||
        !part.load_buffer(text.data(), text.size(),
                          pugi::parse_default | pugi::parse_ws_pcdata_single)) {
      return InvalidArgument("its part '", path, "' is damaged");
    }
    return part;
  }

  // A small file can stand for any amount of text: by compression, a shared string or a far column.
  absl::Status Spend(size_t bytes) {
    if (bytes > bytes_left_) {
      return InvalidArgument("unpacked, it is over the limit of ", kMaxWorkbookBytes >> 20U,
                             " MiB; save it as CSV");
    }
    bytes_left_ -= bytes;
    return absl::OkStatus();
  }

  absl::Status ReadSharedParts() {
    PLUME_ASSIGN_OR_RETURN(const pugi::xml_document links, Part("xl/_rels/workbook.xml.rels"));
    for (const xml_node link : links.document_element().children()) {
      const std::string_view target = link.attribute("Target").value();
      const std::string path =
          target.starts_with('/') ? std::string(target.substr(1)) : absl::StrCat("xl/", target);
      paths_[link.attribute("Id").value()] = path;
      const std::string_view type = link.attribute("Type").value();
      if (!type.ends_with("/sharedStrings") && !type.ends_with("/styles")) continue;
      PLUME_ASSIGN_OR_RETURN(const pugi::xml_document part, Part(path));
      const xml_node root = part.document_element();
      for (const xml_node string : Children(root, "si")) strings_.push_back(TextOf(string));
      std::map<int, std::string_view> codes;
      for (const xml_node format : Child(root, "numFmts").children()) {
        codes[format.attribute("numFmtId").as_int()] = format.attribute("formatCode").value();
      }
      for (const xml_node style : Children(Child(root, "cellXfs"), "xf")) {
        const int id = style.attribute("numFmtId").as_int();
        date_styles_.push_back(IsDateFormat(id, codes[id]));
      }
    }
    return absl::OkStatus();
  }

  std::string NumberText(double number, size_t style) const {
    constexpr double kDaySeconds = 86400;
    constexpr double kLastDay = 3e6;
    if (style < date_styles_.size() && date_styles_[style] && number >= 0 && number < kLastDay) {
      const std::string time = absl::FormatCivilTime(epoch_ + std::llround(number * kDaySeconds));
      return std::string(absl::StripSuffix(time, "T00:00:00"));
    }
    // Excel stores 17 digits and shows 15.
    return absl::StrFormat("%.15g", number);
  }

  absl::StatusOr<std::string> CellText(xml_node cell) const {
    const std::string_view type = cell.attribute("t").as_string("n");
    std::string value = Child(cell, "v").child_value();
    if (type == "inlineStr") return TextOf(Child(cell, "is"));
    if (type == "b") return value == "1" ? "TRUE" : "FALSE";
    if (type == "n" && value.empty() && !Child(cell, "f").empty()) {
      return InvalidArgument("the formula in ", cell.attribute("r").value(),
                             " has no stored value; open the file in a spreadsheet and save it");
    }
    if (double number = 0; type == "n" && absl::SimpleAtod(value, &number)) {
      return NumberText(number, cell.attribute("s").as_uint());
    }
    if (type != "s" || value.empty()) return value;
    if (size_t index = 0; absl::SimpleAtoi(value, &index) && index < strings_.size())
      return strings_[index];
    return InvalidArgument("cell ", cell.attribute("r").value(), " is damaged");
  }

  absl::Status Put(std::string text, size_t column, Table::Row& row) {
    if (IsBlank(text) || column == 0) return absl::OkStatus();
    const size_t added = column - std::min(column, row.cells.size());
    PLUME_RETURN_IF_ERROR(Spend(text.size() + added * sizeof(std::string)));
    row.cells.resize(row.cells.size() + added);
    row.cells[column - 1] = std::move(text);
    return absl::OkStatus();
  }

  // A cell that is merged over several rows stands for each of them, but is stored in the first.
  absl::Status FillMergedCells(xml_node sheet, std::vector<Table::Row>& rows) {
    for (const xml_node merged : Child(sheet, "mergeCells").children()) {
      const std::pair<std::string_view, std::string_view> ends =
          absl::StrSplit(merged.attribute("ref").value(), ':');
      const Place first(ends.first), last(ends.second);
      const auto top = std::ranges::lower_bound(rows, first.line, {}, &Table::Row::line);
      if (top == rows.end() || top->line != first.line || first.column - 1 >= top->cells.size())
        continue;
      for (auto row = top + 1; row != rows.end() && row->line <= last.line; ++row) {
        PLUME_RETURN_IF_ERROR(Put(top->cells[first.column - 1], first.column, *row));
      }
    }
    return absl::OkStatus();
  }

  // Nothing if it lacks the titles.
  absl::StatusOr<std::optional<Table>> ReadSheet(xml_node sheet, const WantedColumns& wanted) {
    Table table;
    size_t line = 0, width = 0;
    int best_fit = 0;
    for (const xml_node cells : Children(Child(sheet, "sheetData"), "row")) {
      line = std::max<size_t>(line + 1, cells.attribute("r").as_uint());
      if (line > kMostRowsBeforeTitles && best_fit == 0) break;
      Table::Row row = {line};
      size_t column = 0;
      for (const xml_node cell : Children(cells, "c")) {
        column = std::max(column + 1, Place(cell.attribute("r").value()).column);
        PLUME_ASSIGN_OR_RETURN(std::string text, CellText(cell));
        PLUME_RETURN_IF_ERROR(Put(std::move(text), column, row));
      }
      if (row.cells.empty()) continue;
      if (const int fit = line > kMostRowsBeforeTitles ? 0 : Table{.titles = row.cells}.Fit(wanted);
          fit > best_fit) {
        best_fit = fit;
        width = row.cells.size();
        table = {.titles = std::move(row.cells)};
      } else {
        width = std::max(width, row.cells.size());
        table.rows.push_back(std::move(row));
      }
    }
    if (best_fit == 0) return std::nullopt;
    PLUME_RETURN_IF_ERROR(FillMergedCells(sheet, table.rows));
    PLUME_RETURN_IF_ERROR(Spend(table.rows.size() * width * sizeof(std::string)));
    table.titles.resize(width);
    return table;
  }

  mz_zip_archive& zip_;
  size_t bytes_left_ = kMaxWorkbookBytes;
  absl::CivilSecond epoch_ = absl::CivilDay(1899, 12, 30);
  std::map<std::string, std::string> paths_;  // By the id of their relationship.
  std::vector<std::string> strings_;
  std::vector<bool> date_styles_;
};

}  // namespace

absl::StatusOr<Table> ReadWorkbook(const std::string& path, const WantedColumns& wanted) {
  mz_zip_archive zip = {};
  if (mz_zip_reader_init_file(&zip, path.c_str(), 0) == 0) {
    if (zip.m_last_error == MZ_ZIP_FILE_OPEN_FAILED)
      return absl::ErrnoToStatus(errno, "cannot open it");
    return InvalidArgument(
        "it is no Excel workbook, or is encrypted or cut short; if it is text, end its name in "
        ".csv or .tsv");
  }
  const absl::Cleanup closer = [&zip] { mz_zip_reader_end(&zip); };
  return Workbook(zip).Read(wanted);
}

}  // namespace plume

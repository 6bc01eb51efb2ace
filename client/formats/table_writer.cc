#include "client/formats/table_writer.h"

#include <iostream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

// In any country's spelling, such as -0,5, -1.234,5, -1 234.5, +3e-2 or -5%, or as programs print
// an infinity.
bool IsSignedNumber(std::string_view cell) {
  if (!cell.starts_with('-') && !cell.starts_with('+')) return false;
  const std::string digits = absl::StrReplaceAll(
      absl::StripSuffix(cell.substr(1), "%"),
      {{".", ""}, {",", ""}, {"'", ""}, {" ", ""}, {"\u00a0", ""}, {"\u202f", ""}});
  double number = 0;
  return !digits.empty() && absl::ascii_isalnum(digits[0]) && !absl::StrContains(digits, '(') &&
         absl::SimpleAtod(digits, &number);
}

bool WouldRun(std::string_view cell) {
  cell = absl::StripAsciiWhitespace(cell);
  return cell.size() > 1 && absl::StrContains("=+-@", cell.front()) && !IsSignedNumber(cell);
}

std::string Escaped(std::string cell, char separator) {
  if (WouldRun(cell)) cell.insert(0, "'");
  if (cell.find_first_of({separator, '"', '\n', '\r'}) == std::string::npos) return cell;
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

}  // namespace

absl::StatusOr<TableWriter> TableWriter::Create(const std::string& path,
                                                std::vector<std::string> titles) {
  if (!IsTablePath(path)) return InvalidArgument(path, " will be a table; end it in .tsv or .csv");
  TableWriter writer;
  writer.unwritten_titles_ = std::move(titles);
  if (ExtensionOf(path) == ".csv") writer.separator_ = ',';
  if (!path.empty()) {
    PLUME_ASSIGN_OR_RETURN(writer.pending_, PendingFile::Create(path));
    writer.pending_->Open([&](const auto& hidden) { writer.file_.open(hidden); });
  }
  return writer;
}

void TableWriter::Write(const std::vector<std::string>& cells) {
  std::ostream& out = pending_ != nullptr ? file_ : std::cout;
  for (size_t i = 0; i < cells.size(); ++i) {
    out << Escaped(cells[i], separator_) << (i + 1 < cells.size() ? separator_ : '\n');
  }
}

absl::Status TableWriter::Add(const std::vector<std::string>& cells) {
  Write(std::exchange(unwritten_titles_, {}));
  Write(cells);
  return pending_ != nullptr && !file_ ? pending_->WriteError() : absl::OkStatus();
}

absl::Status TableWriter::Commit() {
  Write(std::exchange(unwritten_titles_, {}));
  if (pending_ == nullptr) {
    return std::cout.flush() ? absl::OkStatus()
                             : absl::DataLossError("cannot write standard output");
  }
  file_.close();
  return file_ ? PendingFile::Commit({pending_.get()}) : pending_->WriteError();
}

std::string ExtensionOf(const std::string& path) {
  return absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

bool IsTablePath(const std::string& path) {
  return path.empty() || ExtensionOf(path) == ".tsv" || ExtensionOf(path) == ".csv";
}

}  // namespace plume

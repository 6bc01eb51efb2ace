#include "client/formats/fasta_reader.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr std::string_view kDosEndOfFile = "\x1A";

void SetHeader(std::string_view header, Record& record) {
  if (header.size() > FastaReader::kMaxHeaderBytes) {
    record.status =
        InvalidArgument("the header is over the limit of ", FastaReader::kMaxHeaderBytes, " bytes");
    header = header.substr(0, FastaReader::kMaxHeaderBytes);
  }
  record.header = Printable(header);
  if (!IsText(header)) {
    record.warning = "the header is not UTF-8 text, so its other bytes are kept as \\x escapes";
  }
}

absl::Status MisplacedHeader(size_t line) {
  return InvalidArgument("line ", line,
                         " has a '>' after other text; a header must start its line");
}

absl::Status CheckSequenceLine(std::string_view line, size_t number, size_t bytes_before) {
  if (bytes_before + line.size() > FastaReader::kMaxSequenceBytes) {
    return InvalidArgument("the sequence is over the limit of ", FastaReader::kMaxSequenceBytes,
                           " characters");
  }
  if (!IsText(line)) return InvalidArgument("line ", number, " is not UTF-8 text");
  if (absl::StrContains(line, '>') && !absl::StrContains(line, '<')) return MisplacedHeader(number);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FastaReader> FastaReader::Open(const std::string& path) {
  PLUME_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(path));
  FastaReader reader(std::move(lines));
  size_t skipped = 0;
  PLUME_RETURN_IF_ERROR(reader.Advance());
  for (; !reader.line_.empty(); ++skipped) {
    if (absl::StrContains(reader.line_, '\0')) {
      return InvalidArgument(reader.name(), ": line ", reader.lines_.line_number(),
                             " has a NUL byte, as in a binary or UTF-16 file; FASTA must be ASCII "
                             "or UTF-8 text, plain or gzipped");
    }
    if (reader.line_.starts_with('>')) break;
    // It may be a damaged header, and skipping it would lose a record.
    if (absl::StrContains(reader.line_, '>'))
      return At(reader.name(), MisplacedHeader(reader.lines_.line_number()));
    PLUME_RETURN_IF_ERROR(reader.Advance());
  }
  if (reader.line_.empty()) {
    return InvalidArgument(reader.name(), " has no FASTA record; each starts with a line '>name'");
  }
  if (skipped > 0) {
    reader.warning_ =
        absl::StrCat("skipped ", skipped, skipped == 1 ? " line" : " lines",
                     " before the first header, on line ", reader.lines_.line_number());
  }
  return reader;
}

absl::Status FastaReader::Advance() {
  while (true) {
    PLUME_ASSIGN_OR_RETURN(const bool more, lines_.Next(line_, kMaxSequenceBytes));
    // An overlong line stays as it is, so that trimming cannot bring its stump under the limit.
    if (!more || line_.size() > kMaxSequenceBytes) return absl::OkStatus();
    // Files that were joined have their byte-order marks in the middle.
    const std::string_view text = absl::StripAsciiWhitespace(
        absl::StripSuffix(absl::StripPrefix(line_, kByteOrderMark), kDosEndOfFile));
    if (text.empty() || text.front() == ';' || text.front() == '#') continue;
    line_ = std::string(text);
    return absl::OkStatus();
  }
}

absl::StatusOr<std::optional<Record>> FastaReader::Next() {
  if (line_.empty()) return std::nullopt;
  Record record = {.line = lines_.line_number(), .file = name()};
  SetHeader(absl::StripLeadingAsciiWhitespace(std::string_view(line_).substr(1)), record);
  PLUME_RETURN_IF_ERROR(Advance());
  while (!line_.empty() && !line_.starts_with('>')) {
    record.status.Update(CheckSequenceLine(line_, lines_.line_number(), record.sequence.size()));
    if (record.status.ok()) record.sequence += line_;
    PLUME_RETURN_IF_ERROR(Advance());
  }
  record.work = record.sequence.size();
  work_ += record.work;
  if (const double share = lines_.ShareRead(); share > 0) record.expected_work = work_ / share;
  return record;
}

}  // namespace plume

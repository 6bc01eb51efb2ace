#include "client/formats/fasta_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/sequences/protein.h"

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

// HH-suite's rows of secondary structure and accessibility, and those of the PDB's ss.txt.
bool IsAnnotation(std::string_view header) {
  constexpr std::string_view kNames[] = {"ss_pred", "ss_conf", "ss_dssp", "ss_cons",
                                         "sa_dssp", "aa_dssp", "aa_pred"};
  const std::string_view name = header.substr(0, header.find_first_of(" \t"));
  return std::ranges::count(kNames, name) > 0 || name.ends_with(":secstr") ||
         name.ends_with(":disorder");
}

// ColabFold starts an alignment with its chains' lengths and copies, as in "#76,20\t1,2".
std::optional<std::vector<size_t>> ChainLengthsIn(std::string_view comment) {
  const std::vector<std::string_view> lists =
      absl::StrSplit(comment.substr(1), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (lists.size() != 2 ||
      comment.find_first_not_of("0123456789, \t", 1) != std::string_view::npos) {
    return std::nullopt;
  }
  std::vector<size_t> lengths;
  for (const std::string_view length : absl::StrSplit(lists[0], ',')) {
    if (!absl::SimpleAtoi(length, &lengths.emplace_back())) return std::nullopt;
  }
  return lengths;
}

// A hit to one chain has gaps under the others, and is a protein like any other.
absl::Status CheckIsOneChain(std::string_view row, const std::vector<size_t>& lengths) {
  if (lengths.size() < 2) return absl::OkStatus();
  size_t chains = 0;
  for (const size_t length : lengths) {
    bool present = false;
    for (size_t column = 0; column < length && !row.empty(); row.remove_prefix(1)) {
      present |= absl::ascii_isupper(row.front());
      if (!absl::ascii_islower(row.front())) ++column;
    }
    if (present) ++chains;
  }
  if (chains < 2) return absl::OkStatus();
  return InvalidArgument("it holds several chains of a ColabFold complex, of the lengths ",
                         absl::StrJoin(lengths, ", "), "; give each chain a record of its own");
}

// MMseqs2 ends each entry with a NUL. A long run of them is a hole in a damaged file.
std::string_view WithoutSeparators(std::string_view line) {
  constexpr size_t kMostEmptyEntries = 64;
  const size_t start = std::min(line.find_first_not_of('\0'), line.size());
  if (start <= kMostEmptyEntries) line.remove_prefix(start);
  return absl::StripSuffix(line, std::string_view("\0", 1));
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
    reader.notes_ = absl::StrCat(
        reader.name(), ": warning: skipped ", skipped, skipped == 1 ? " line" : " lines",
        " before the first header, on line ", reader.lines_.line_number(), "\n");
  }
  return reader;
}

absl::Status FastaReader::Advance() {
  while (true) {
    PLUME_ASSIGN_OR_RETURN(const bool more, lines_.Next(line_, kMaxSequenceBytes));
    // An overlong line stays as it is, so that trimming cannot bring its stump under the limit.
    if (!more || line_.size() > kMaxSequenceBytes) return absl::OkStatus();
    // Files that were joined have their byte-order marks in the middle.
    const std::string_view text = absl::StripAsciiWhitespace(absl::StripSuffix(
        absl::StripPrefix(WithoutSeparators(line_), kByteOrderMark), kDosEndOfFile));
    if (text.starts_with('#')) chain_lengths_ = ChainLengthsIn(text).value_or(chain_lengths_);
    if (text.empty() || text.front() == ';' || text.front() == '#') continue;
    line_ = std::string(text);
    return absl::OkStatus();
  }
}

void FastaReader::Note(bool& noted, std::string_view text) {
  if (!std::exchange(noted, true)) absl::StrAppend(&notes_, name(), ": note: ", text, "\n");
}

absl::StatusOr<Record> FastaReader::ReadRecord() {
  Record record = {.line = lines_.line_number(), .file = name()};
  SetHeader(absl::StripLeadingAsciiWhitespace(std::string_view(line_).substr(1)), record);
  // The end of this record may bring the next alignment's.
  const std::vector<size_t> chain_lengths = chain_lengths_;
  SequenceLines sequence(record.header);
  PLUME_RETURN_IF_ERROR(Advance());
  while (!line_.empty() && !line_.starts_with('>')) {
    if (record.status.ok()) record.status = sequence.Add(line_, lines_.line_number());
    PLUME_RETURN_IF_ERROR(Advance());
  }
  if (sequence.skipped_description()) {
    Note(noted_pir_, "read as PIR, in which the line below a header is a description");
  }
  record.sequence = std::move(sequence).Take();
  record.status.Update(CheckIsOneChain(record.sequence, chain_lengths));
  record.work = record.sequence.size();
  work_ += record.work;
  if (const double share = lines_.ShareRead(); share > 0) record.expected_work = work_ / share;
  return record;
}

absl::StatusOr<std::optional<Record>> FastaReader::NextProtein() {
  if (ahead_) return std::exchange(ahead_, std::nullopt);
  while (!line_.empty()) {
    PLUME_ASSIGN_OR_RETURN(Record record, ReadRecord());
    if (!IsAnnotation(record.header)) return record;
    Note(noted_annotation_,
         absl::StrCat("skipped the records that annotate the alignment and are no "
                      "proteins, such as '",
                      record.header, "'"));
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<Record>> FastaReader::Next() {
  PLUME_ASSIGN_OR_RETURN(std::optional<Record> record, NextProtein());
  if (!record) return record;
  const size_t length = record->sequence.size();
  const std::optional<size_t> before = std::exchange(last_length_, length);
  if (!record->status.ok() || before == length || !MayHaveDotStop(record->sequence)) return record;
  // The rows of an alignment are all of one length. A lone record may be either, and gets a notice.
  PLUME_ASSIGN_OR_RETURN(ahead_, NextProtein());
  if (ahead_ ? ahead_->sequence.size() != length : before.has_value()) {
    record->status = InvalidArgument("'.' at position ", record->sequence.find('.') + 1,
                                     " is a stop inside the sequence, since the file is no "
                                     "alignment; only a final one is accepted");
  }
  return record;
}

}  // namespace plume

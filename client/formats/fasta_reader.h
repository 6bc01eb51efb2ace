#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/line_reader.h"
#include "client/formats/record.h"
#include "client/formats/sequence_lines.h"

namespace plume {

// Streams FASTA, A2M, A3M or PIR. Skips blank lines, comments that start with ';' or '#', and the
// records that annotate an alignment.
class FastaReader final : public RecordReader {
 public:
  static constexpr size_t kMaxHeaderBytes = size_t{1} << 16;
  static constexpr size_t kMaxSequenceBytes = SequenceLines::kMaxBytes;

  // "-" is standard input. Fails if there is no record at all.
  static absl::StatusOr<FastaReader> Open(const std::string& path);

  // A header has no '>'. A sequence is as SequenceLines gives it.
  absl::StatusOr<std::optional<Record>> Next() override;

  const std::string& name() const { return lines_.name(); }

  // About what was skipped since the last call, as whole lines for the user.
  std::string TakeNotes() { return std::exchange(notes_, ""); }

 private:
  explicit FastaReader(LineReader lines) : lines_(std::move(lines)) {}

  // Moves `line_` to the next line that says something, trimmed. It is empty at the end.
  absl::Status Advance();

  absl::StatusOr<Record> ReadRecord();
  absl::StatusOr<std::optional<Record>> NextProtein();

  // `noted` lets a kind of note be said once.
  void Note(bool& noted, std::string_view text);

  LineReader lines_;
  std::string line_;
  std::vector<size_t> chain_lengths_;  // Of the alignment, if ColabFold has given them.
  std::optional<Record> ahead_;
  std::optional<size_t> last_length_;  // Of the record before.
  std::string notes_;
  bool noted_annotation_ = false;
  bool noted_pir_ = false;
  double work_ = 0;
};

}  // namespace plume

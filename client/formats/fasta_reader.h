#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/line_reader.h"
#include "client/formats/record.h"

namespace plume {

// Streams FASTA, A2M or A3M. Skips blank lines, and comments that start with ';' or '#'.
class FastaReader final : public RecordReader {
 public:
  static constexpr size_t kMaxHeaderBytes = size_t{1} << 16;
  static constexpr size_t kMaxSequenceBytes = size_t{1} << 20;

  // "-" is standard input. Fails if there is no record at all.
  static absl::StatusOr<FastaReader> Open(const std::string& path);

  // A header has no '>'. A sequence has its lines joined, and is otherwise as written.
  absl::StatusOr<std::optional<Record>> Next() override;

  const std::string& name() const { return lines_.name(); }

  // About text before the first header, if there was any.
  const std::string& warning() const { return warning_; }

 private:
  explicit FastaReader(LineReader lines) : lines_(std::move(lines)) {}

  // Moves `line_` to the next line that says something, trimmed. It is empty at the end.
  absl::Status Advance();

  LineReader lines_;
  std::string line_;
  std::string warning_;
  double work_ = 0;
};

}  // namespace plume

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

namespace plume {

// Joins the lines below a FASTA header, without what came along from other formats: the positions
// and marks of GenBank and EMBL, and the description of PIR.
class SequenceLines {
 public:
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  explicit SequenceLines(std::string_view header);

  // `line` is trimmed and not empty, and `number` is its place in the file.
  absl::Status Add(std::string_view line, size_t number);

  bool skipped_description() const { return skipped_description_; }
  std::string Take() && { return std::move(text_); }

 private:
  bool IsNoPartOfIt(std::string_view line);
  std::string_view WithoutPosition(std::string_view line) const;

  std::string text_;
  size_t letters_ = 0;
  bool pir_;
  bool skipped_description_ = false;
};

absl::Status MisplacedHeader(size_t line);

}  // namespace plume

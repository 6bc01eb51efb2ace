#pragma once

#include <zlib.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kNoBreakSpace = "\u00a0";

// Lines of a file that may be gzipped, ending in LF, CRLF or CR. Other kinds of file that
// users mistake for text are refused by name.
class LineReader {
 public:
  // "-" is standard input.
  static absl::StatusOr<LineReader> Open(const std::string& path);

  // False at the end. A line longer than `max_bytes` comes back as its first max_bytes + 1.
  absl::StatusOr<bool> Next(std::string& line, size_t max_bytes);

  // Before the first line: the bytes of text, counted no further than just past `max_bytes`, and
  // without holding them. 0 for a pipe.
  absl::StatusOr<size_t> Measure(size_t max_bytes);

  // Of the line last read, from 1.
  size_t line_number() const { return line_number_; }

  // How much of the file is behind, from 0 to 1. Always 0 for a pipe.
  double ShareRead() const;

  // The path, as messages should call it.
  const std::string& name() const { return name_; }

 private:
  LineReader(gzFile_s* file, std::string name, size_t file_bytes);

  // Makes `unread_` non-empty, or returns false at the end.
  absl::StatusOr<bool> Fill();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string name_;
  std::vector<char> buffer_;
  std::string_view unread_;
  size_t file_bytes_;
  double share_buffered_ = 0;  // Of the file, up to the end of the buffer.
  size_t text_bytes_ = 0;      // Up to there too.
  size_t line_number_ = 0;
  bool after_carriage_return_ = false;
};

// A whole file as LineReader sees it, with LF line ends and no byte-order mark.
absl::StatusOr<std::string> ReadText(const std::string& path, size_t max_bytes);

// Without white space at either end, be it the no-break space that comes with pasted text.
std::string_view Trimmed(std::string_view text);

// UTF-8 without NUL.
bool IsText(std::string_view bytes);

// Text as it is, and anything else with \x escapes.
std::string Printable(std::string_view bytes);

}  // namespace plume

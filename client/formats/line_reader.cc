#include "client/formats/line_reader.h"

#include <unistd.h>
#include <utf8_validity.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {

absl::StatusOr<LineReader> LineReader::Open(const std::string& path) {
  gzFile file = path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open " + path);
  std::error_code no_size;
  const size_t bytes = std::filesystem::file_size(path == "-" ? "/dev/stdin" : path, no_size);
  return LineReader(file, path == "-" ? "standard input" : path, no_size ? 0 : bytes);
}

LineReader::LineReader(gzFile_s* file, std::string name, size_t file_bytes)
    : file_(file, gzclose),
      name_(std::move(name)),
      buffer_(size_t{1} << 16),
      file_bytes_(file_bytes) {}

double LineReader::ShareRead() const {
  return share_buffered_ * (text_bytes_ - unread_.size()) / std::max<size_t>(text_bytes_, 1);
}

absl::StatusOr<bool> LineReader::Fill() {
  if (!unread_.empty()) return true;
  const int bytes = gzread(file_.get(), buffer_.data(), buffer_.size());
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) return absl::ErrnoToStatus(errno, "cannot read " + name_);
  if (error != Z_OK) return absl::DataLossError(name_ + ": the gzip data is damaged or cut short");
  unread_ = {buffer_.data(), static_cast<size_t>(bytes)};
  text_bytes_ += bytes;
  if (file_bytes_ > 0) share_buffered_ = static_cast<double>(gzoffset(file_.get())) / file_bytes_;
  return bytes > 0;
}

absl::StatusOr<bool> LineReader::Next(std::string& line, size_t max_bytes) {
  line.clear();
  while (true) {
    PLUME_ASSIGN_OR_RETURN(const bool more, Fill());
    if (!more && line.empty()) return false;
    if (!more) break;
    if (std::exchange(after_carriage_return_, false) && unread_.front() == '\n') {
      unread_.remove_prefix(1);
      continue;
    }
    const size_t length =
        std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; }) -
        unread_.begin();
    line.append(unread_.substr(0, std::min(length, max_bytes + 1 - line.size())));
    unread_.remove_prefix(length);
    if (unread_.empty()) continue;
    after_carriage_return_ = unread_.front() == '\r';
    unread_.remove_prefix(1);
    break;
  }
  ++line_number_;
  return true;
}

absl::StatusOr<std::string> ReadText(const std::string& path, size_t max_bytes) {
  PLUME_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(path));
  std::string text;
  for (std::string line;;) {
    PLUME_ASSIGN_OR_RETURN(const bool more, lines.Next(line, max_bytes - text.size()));
    if (!more) return text;
    if (absl::StrContains(line, '\0')) {
      return InvalidArgument(lines.name(), ": line ", lines.line_number(),
                             " has a NUL byte, as in a binary, Excel or UTF-16 file; it must be "
                             "ASCII or UTF-8 text, plain or gzipped");
    }
    if (text.size() + line.size() >= max_bytes) {
      return InvalidArgument(lines.name(), " is over the limit of ", max_bytes >> 20U,
                             " MiB of text");
    }
    absl::StrAppend(&text, absl::StripPrefix(line, kByteOrderMark), "\n");
  }
}

std::string_view Trimmed(std::string_view text) {
  do {
    text = absl::StripAsciiWhitespace(text);
  } while (absl::ConsumePrefix(&text, kNoBreakSpace) || absl::ConsumeSuffix(&text, kNoBreakSpace));
  return text;
}

bool IsText(std::string_view bytes) {
  return utf8_range::IsStructurallyValid(bytes) && !absl::StrContains(bytes, '\0');
}

std::string Printable(std::string_view bytes) {
  return IsText(bytes) ? std::string(bytes) : absl::CHexEscape(bytes);
}

}  // namespace plume

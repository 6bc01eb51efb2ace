#include "client/formats/line_reader.h"

#include <unistd.h>
#include <utf8_validity.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

absl::Status CheckIsNoOtherFormat(std::string_view start) {
  using std::string_view_literals::operator""sv;
  static constexpr std::tuple<size_t, std::string_view, std::string_view> kSignatures[] = {
      {4, "1AY&SY", "compressed with bzip2; unpack it, or use gzip"},
      {0,
       "\xFD"
       "7zXZ",
       "compressed with xz; unpack it, or use gzip"},
      {0, "\x28\xB5\x2F\xFD", "compressed with zstd; unpack it, or use gzip"},
      {0, "\x1F\x8B", "gzipped twice; unpack it"},
      {0, "\x1F\x9D", "compressed with compress (.Z); unpack it, or use gzip"},
      {0, "7z\xBC\xAF", "a 7-Zip archive; unpack it"},
      {257, "ustar\0"sv, "a tar archive; unpack it"},
      {257, "ustar  \0"sv, "a tar archive; unpack it"},
      {0, "PK\3\4",
       "a zip archive or an office document; unpack it, or save it as plain text (a table may also "
       "be a file named *.xlsx)"},
      {0, "\xD0\xCF\x11\xE0",
       "an old or encrypted Office file, such as .xls or .doc; save it as plain text (a table may "
       "also be .xlsx)"},
      {0, "{\\rtf", "rich text (RTF); save it as plain text"},
      {0, "%PDF-", "a PDF document, not plain text"},
      {0, "\xFF\xFE", "UTF-16 text; save it as UTF-8"},
      {0, "\xFE\xFF", "UTF-16 text; save it as UTF-8"}};
  for (const auto& [at, signature, cause] : kSignatures) {
    if (start.substr(std::min(at, start.size())).starts_with(signature))
      return InvalidArgument("it is ", cause);
  }
  return absl::OkStatus();
}

}  // namespace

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
  if (text_bytes_ == 0) PLUME_RETURN_IF_ERROR(At(name_, CheckIsNoOtherFormat(unread_)));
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

absl::StatusOr<size_t> LineReader::Measure(size_t max_bytes) {
  if (file_bytes_ == 0 || gzdirect(file_.get()) != 0) return file_bytes_;
  for (bool more = true; more && text_bytes_ <= max_bytes; unread_ = {}) {
    PLUME_ASSIGN_OR_RETURN(more, Fill());
  }
  if (gzrewind(file_.get()) != 0) return absl::ErrnoToStatus(errno, "cannot read " + name_);
  return std::exchange(text_bytes_, 0);
}

absl::StatusOr<std::string> ReadText(const std::string& path, size_t max_bytes) {
  PLUME_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(path));
  absl::Status too_large =
      InvalidArgument(lines.name(), " is over the limit of ", max_bytes >> 20U, " MiB of text");
  PLUME_ASSIGN_OR_RETURN(const size_t bytes, lines.Measure(max_bytes));
  if (bytes > max_bytes) return too_large;
  // A pipe could not be measured, so it comes in pieces: one string would need twice the room to
  // grow.
  constexpr size_t kPieceBytes = size_t{16} << 20;
  constexpr size_t kMaxLineBytes = size_t{256} << 20;
  std::vector<std::string> pieces(1);
  pieces[0].reserve(bytes + 1);
  size_t total = 0;
  for (std::string line;;) {
    PLUME_ASSIGN_OR_RETURN(const bool more, lines.Next(line, kMaxLineBytes));
    if (!more) return pieces.size() == 1 ? std::move(pieces[0]) : absl::StrJoin(pieces, "");
    if (absl::StrContains(line, '\0')) {
      return InvalidArgument(lines.name(), ": line ", lines.line_number(),
                             " has a NUL byte, as in a binary or UTF-16 file; it must be "
                             "ASCII or UTF-8 text, plain or gzipped");
    }
    if (line.size() > kMaxLineBytes) {
      return InvalidArgument(lines.name(), ": line ", lines.line_number(), " is over the limit of ",
                             kMaxLineBytes >> 20U, " MiB");
    }
    total += line.size() + 1;
    if (total > max_bytes) return too_large;
    if (pieces.back().size() + line.size() >= pieces.back().capacity()) {
      pieces.emplace_back().reserve(kPieceBytes);
    }
    absl::StrAppend(&pieces.back(), absl::StripPrefix(line, kByteOrderMark), "\n");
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

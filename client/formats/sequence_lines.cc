#include "client/formats/sequence_lines.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/formats/line_reader.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr size_t kBlock = 10;        // Residues between the spaces of GenBank, EMBL and PIR.
constexpr size_t kLongestWord = 24;  // Of a language.

std::vector<std::string_view> Words(std::string_view line) {
  return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
}

// Blocks of ten, residues one by one, or three and more groups of any one size.
bool IsGrouped(const std::vector<std::string_view>& words) {
  const size_t size = words.front().size();
  const auto is_whole = [&](std::string_view word) { return word.size() == size; };
  return words.size() > 1 && (size == kBlock || size == 1 || words.size() > 2) &&
         words.back().size() <= size && std::all_of(words.begin(), words.end() - 1, is_whole);
}

bool IsShortWord(std::string_view word) { return word.size() <= kLongestWord; }

// Nearly any few words have one of the letters that nearly no protein has.
bool IsProse(std::string_view line) {
  if (line.find_first_of(" \t") == std::string_view::npos || absl::StrContains(line, '<') ||
      line.find_first_of("BJOUZbjouz") == std::string_view::npos) {
    return false;
  }
  const std::vector<std::string_view> words = Words(line);
  return !IsGrouped(words) && std::ranges::all_of(words, IsShortWord);
}

// As opposed to the first line of a sequence, where the description is blank or the file is FASTA.
bool IsPirDescription(std::string_view line) {
  const std::vector<std::string_view> words = Words(line);
  const auto is_residue = [](char c) {
    return absl::ascii_isalpha(c) || absl::StrContains("-./ ", c);
  };
  if (line.ends_with('*')) return false;
  if (!std::ranges::all_of(line, is_residue)) return true;
  return !(IsGrouped(words) && std::ranges::none_of(line, absl::ascii_islower)) &&
         std::ranges::all_of(words, IsShortWord);
}

size_t CountLetters(std::string_view text) {
  return std::ranges::count_if(text, absl::ascii_isalpha);
}

bool IsNumber(std::string_view word, size_t wanted) {
  size_t number = 0;
  return absl::SimpleAtoi(word, &number) && number == wanted;
}

}  // namespace

absl::Status MisplacedHeader(size_t line) {
  return InvalidArgument("line ", line,
                         " has a '>' after other text; a header must start its line");
}

SequenceLines::SequenceLines(std::string_view header)
    : pir_(header.starts_with("P1;") || header.starts_with("F1;")) {}

bool SequenceLines::IsNoPartOfIt(std::string_view line) {
  if (line == "//") return true;
  // PIR's notes, such as "C;Species: ...", follow the sequence.
  if (pir_ && text_.ends_with('*')) return line.size() > 1 && line[1] == ';';
  if (pir_ && text_.empty() && !skipped_description_)
    return skipped_description_ = IsPirDescription(line);
  if (text_.empty() && (line == "ORIGIN" || absl::StartsWithIgnoreCase(line, "SQ   SEQUENCE "))) {
    return true;
  }
  // UniProt's pages have a line of positions above each line of blocks.
  size_t position = letters_;
  return absl::ascii_isdigit(line.front()) &&
         std::ranges::all_of(Words(line), [&](std::string_view word) {
           return IsNumber(word, position += kBlock);
         });
}

// GenBank gives the position of a line's first residue, and EMBL that of its last. Any other number
// stays, to be refused, since a line may have been lost.
std::string_view SequenceLines::WithoutPosition(std::string_view line) const {
  constexpr std::string_view kDigits = "0123456789";
  if (absl::ascii_isdigit(line.front())) {
    const size_t end = std::min(line.find_first_not_of(kDigits), line.size());
    if (IsNumber(line.substr(0, end), letters_ + 1)) line.remove_prefix(end);
  }
  if (!line.empty() && absl::ascii_isdigit(line.back())) {
    const size_t start = line.find_last_not_of(kDigits) + 1;
    if (IsNumber(line.substr(start), letters_ + CountLetters(line))) line = line.substr(0, start);
  }
  return line;
}

absl::Status SequenceLines::Add(std::string_view line, size_t number) {
  if (text_.size() + line.size() > kMaxBytes) {
    return InvalidArgument("the sequence is over the limit of ", kMaxBytes, " characters");
  }
  if (IsNoPartOfIt(line)) return absl::OkStatus();
  if (!IsText(line)) return InvalidArgument("line ", number, " is not UTF-8 text");
  if (absl::StrContains(line, '>') && !absl::StrContains(line, '<')) return MisplacedHeader(number);
  line = WithoutPosition(line);
  if (IsProse(line)) {
    return InvalidArgument("line ", number, " has words, not residues: '",
                           Printable(line.substr(0, 60)), "'");
  }
  text_ += line;
  letters_ += CountLetters(line);
  return absl::OkStatus();
}

}  // namespace plume

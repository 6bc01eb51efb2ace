#include "client/formats/record_keys.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/formats/line_reader.h"

namespace plume {
namespace {

constexpr size_t kMaxKeyLength = 120;

bool IsWindowsDevice(std::string_view key) {
  const std::string stem = absl::AsciiStrToUpper(key.substr(0, key.find('.')));
  return stem == "CON" || stem == "PRN" || stem == "AUX" || stem == "NUL" ||
         (stem.size() == 4 && (stem.starts_with("COM") || stem.starts_with("LPT")) &&
          absl::ascii_isdigit(stem[3]));
}

std::string SafeName(std::string_view header) {
  std::string key;
  for (const char c : FirstWordOf(header)) {
    if (key.size() == kMaxKeyLength) break;
    if ((c & 0xC0) == 0x80) continue;  // The rest of a UTF-8 character.
    const bool inner_mark = (c == '.' || c == '-') && !key.empty();
    key += absl::ascii_isalnum(c) || inner_mark ? c : '_';
  }
  if (key.empty()) return "record";
  if (key.ends_with('.')) key.back() = '_';
  // NumPy would take the key "a.npy" for the array "a".
  if (key.ends_with(".npy")) key[key.size() - 4] = '_';
  return IsWindowsDevice(key) ? "_" + key : key;
}

}  // namespace

std::string_view FirstWordOf(std::string_view header) {
  return header.substr(0,
                       std::min(header.find(kNoBreakSpace), header.find_first_of(" \t\n\v\f\r")));
}

RecordKeys::Key RecordKeys::Assign(std::string_view header, size_t line) {
  const std::string name = SafeName(header);
  const std::string folded = absl::AsciiStrToLower(name);
  const std::hash<std::string> fingerprint;
  const auto [first, is_new] = lines_.try_emplace(fingerprint(folded), line);
  if (is_new) return {name};

  const size_t clashing_line = first->second;
  size_t& number = last_suffixes_.try_emplace(first->first, 1).first->second;
  std::string suffix;
  do {
    suffix = absl::StrCat("_", ++number);
  } while (!lines_.try_emplace(fingerprint(folded + suffix), line).second);
  return {name + suffix, clashing_line};
}

}  // namespace plume

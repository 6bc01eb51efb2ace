#include "client/jobs/messages.h"

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace plume {

constexpr size_t kShownPerKind = 10;

void Messages::Say(std::string_view level, const Record& record, std::string_view key,
                   std::string_view text) const {
  const std::string line = record.line > 0 ? absl::StrCat(":", record.line) : "";
  std::cerr << absl::StrCat(record.file, line, ": ", level, ": ", key, ": ", text, "\n");
}

void Messages::Warn(const std::string& kind, const Record& record, std::string_view key,
                    std::string_view text) {
  if (++counts_[kind] <= kShownPerKind) Say("warning", record, key, text);
}

void Messages::Notice(const v1::Notice& notice, const Record& record, std::string_view key) {
  if (notice.kind() != v1::NOTICE_KIND_GAPS_DROPPED) {
    Warn(v1::NoticeKind_Name(notice.kind()), record, key, notice.message());
  } else if (!std::exchange(noted_gaps_, true)) {
    // An alignment has gaps in nearly every record.
    std::cerr << absl::StrCat(record.file, ": note: ", notice.message(), "\n");
  }
}

void Messages::CountTheRest() const {
  for (const auto& [kind, count] : counts_) {
    if (count <= kShownPerKind) continue;
    const std::string words = absl::StrReplaceAll(kind, {{"NOTICE_KIND_", ""}, {"_", " "}});
    std::cerr << absl::StrCat("warning: ", absl::AsciiStrToLower(words), ": ",
                              count - kShownPerKind, " more records\n");
  }
}

}  // namespace plume

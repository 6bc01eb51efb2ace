#include "core/base/status.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace plume {

constexpr std::string_view kSettings = "plume/settings";

absl::Status At(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status placed(status.code(), absl::StrCat(place, ": ", status.message()));
  if (const auto settings = status.GetPayload(kSettings)) placed.SetPayload(kSettings, *settings);
  return placed;
}

absl::Status Concerning(std::initializer_list<std::string_view> settings, absl::Status status) {
  status.SetPayload(kSettings, absl::Cord(absl::StrJoin(settings, ",")));
  return status;
}

std::vector<std::string> SettingsOf(const absl::Status& status) {
  absl::Cord settings = status.GetPayload(kSettings).value_or(absl::Cord());
  // Not a conversion to std::string, whose prebuilt copy of 15 bytes AddressSanitizer would flag.
  return absl::StrSplit(settings.Flatten(), ',', absl::SkipEmpty());
}

}  // namespace plume

#include "server/flag_names.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"

namespace plume {

absl::Status WithFlagNames(const absl::Status& status) {
  const std::vector<std::string> settings = SettingsOf(status);
  if (settings.empty()) return status;
  const std::string flags = absl::StrReplaceAll(absl::StrJoin(settings, ", --"), {{"_", "-"}});
  return {status.code(), absl::StrCat(status.message(), " (--", flags, ")")};
}

}  // namespace plume

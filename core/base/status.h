#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define PLUME_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status plume_status = (expression); !plume_status.ok()) { \
      return plume_status;                                              \
    }                                                                   \
  } while (false)

#define PLUME_JOIN_INNER(a, b) a##b
#define PLUME_JOIN(a, b) PLUME_JOIN_INNER(a, b)

// PLUME_ASSIGN_OR_RETURN(const int count, CountOrError());
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define PLUME_ASSIGN_OR_RETURN(target, expression)        \
  auto PLUME_JOIN(plume_value_, __LINE__) = (expression); \
  if (!PLUME_JOIN(plume_value_, __LINE__).ok()) {         \
    return PLUME_JOIN(plume_value_, __LINE__).status();   \
  }                                                       \
  target = *std::move(PLUME_JOIN(plume_value_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace plume {

template <typename... Parts>
absl::Status InvalidArgument(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Says where an error happened: "<place>: <message>", with the same code and settings.
absl::Status At(std::string_view place, const absl::Status& status);

// Notes the settings that would change the outcome, by names such as "max_residues". Each front end
// spells them in its own way, so no message of core does.
absl::Status Concerning(std::initializer_list<std::string_view> settings, absl::Status status);

std::vector<std::string> SettingsOf(const absl::Status& status);

}  // namespace plume

#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace plume::http {

using Json = nlohmann::json;

// A parsed value takes many times the bytes of its text, so a request may have only so many.
absl::Status CheckValueCount(std::string_view text, size_t max_mib);

// The result may be nested without limit, so it must be neither copied nor printed.
absl::StatusOr<Json> ParseObject(std::string_view text, size_t max_mib);

// Refuses a member that is not one of these.
absl::Status CheckMembers(const Json& object, std::initializer_list<std::string_view> known);

// Null if it is absent.
const Json& Member(const Json& object, const char* name);

// Bytes that are not UTF-8 are replaced.
std::string ToText(const Json& value);

// Reopens the object at the end of `text`. The member's value and a '}' must follow.
void BeginMember(std::string& text, std::string_view name);

// Appends little-endian values of a type such as "FP32" as nested arrays. Each has the fewest
// digits that give the same value again, and one that is not finite is null. Stops at the limit of
// a reply.
absl::Status AppendNumbers(std::string& text, std::string_view bytes, std::string_view type,
                           std::span<const uint32_t> shape, size_t max_mib);

absl::Status CheckReplySize(size_t bytes, size_t max_mib);

}  // namespace plume::http

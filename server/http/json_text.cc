#include "server/http/json_text.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace plume::http {
namespace {

template <typename Number>
void AppendValue(std::string& text, Number value) {
  std::array<char, 32> digits;
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  text += std::isfinite(value) ? std::string_view(digits.data(), end) : "null";
}

void AppendValue(std::string& text, Eigen::half value) {
  AppendValue(text, static_cast<float>(value));
}
void AppendValue(std::string& text, uint8_t truth) { text += truth != 0 ? "true" : "false"; }

// Takes its values from the front of `bytes`.
template <typename Value>
void AppendArray(std::string& text, const char*& bytes, std::span<const uint32_t> shape,
                 size_t most_bytes) {
  if (shape.empty()) {
    std::array<char, sizeof(Value)> stored;
    std::memcpy(stored.data(), std::exchange(bytes, bytes + stored.size()), stored.size());
    return AppendValue(text, std::bit_cast<Value>(stored));
  }
  text += '[';
  for (uint32_t i = 0; i < shape[0] && text.size() <= most_bytes; ++i) {
    if (i > 0) text += ',';
    AppendArray<Value>(text, bytes, shape.subspan(1), most_bytes);
  }
  text += ']';
}

}  // namespace

absl::Status CheckValueCount(std::string_view text, size_t max_mib) {
  constexpr size_t kValuesPerMib = size_t{1} << 14;
  const auto starts_a_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (std::ranges::count_if(text, starts_a_value) <= max_mib * kValuesPerMib)
    return absl::OkStatus();
  return Concerning({"max_message_mib"}, absl::OutOfRangeError(absl::StrCat(
                                             "the JSON has over ", max_mib * kValuesPerMib,
                                             " values; send fewer, or tensors as binary data")));
}

absl::StatusOr<Json> ParseObject(std::string_view text, size_t max_mib) try {
  PLUME_RETURN_IF_ERROR(CheckValueCount(text, max_mib));
  Json value = Json::parse(text);
  if (!value.is_object()) return InvalidArgument("the request must be a JSON object");
  return value;
} catch (const Json::exception& error) {
  const std::string_view why = error.what();
  return InvalidArgument("the request is not JSON:", why.substr(why.find(']') + 1));
}

absl::Status CheckMembers(const Json& object, std::initializer_list<std::string_view> known) {
  for (const auto& member : object.items()) {
    if (std::ranges::count(known, member.key()) > 0) continue;
    return InvalidArgument("there is no field '", member.key(), "'; there are ",
                           absl::StrJoin(known, ", "));
  }
  return absl::OkStatus();
}

const Json& Member(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

std::string ToText(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void BeginMember(std::string& text, std::string_view name) {
  text.back() = ',';
  absl::StrAppend(&text, ToText(name), ":");
}

absl::Status AppendNumbers(std::string& text, std::string_view bytes, std::string_view type,
                           std::span<const uint32_t> shape, size_t max_mib) {
  const char* next = bytes.data();
  const size_t most = max_mib << 20U;
  if (type == "FP16") AppendArray<Eigen::half>(text, next, shape, most);
  if (type == "FP32") AppendArray<float>(text, next, shape, most);
  if (type == "FP64") AppendArray<double>(text, next, shape, most);
  if (type == "INT32") AppendArray<int32_t>(text, next, shape, most);
  if (type == "INT64") AppendArray<int64_t>(text, next, shape, most);
  if (type == "BOOL") AppendArray<uint8_t>(text, next, shape, most);
  return CheckReplySize(text.size(), max_mib);
}

absl::Status CheckReplySize(size_t bytes, size_t max_mib) {
  if (bytes <= max_mib << 20U) return absl::OkStatus();
  return Concerning({"max_message_mib"}, absl::OutOfRangeError(absl::StrCat(
                                             "the reply would be over the limit of ", max_mib,
                                             " MiB; send less at a time, or use gRPC")));
}

}  // namespace plume::http

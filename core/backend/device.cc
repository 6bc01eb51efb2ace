#include "core/backend/device.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {

absl::StatusOr<Device> Device::Parse(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(text);
  std::string_view rest = lower;
  if (rest == "cpu") return Device{Kind::kCpu};
  if (rest == "auto") return Device{Kind::kAuto};
  Device device = {Kind::kCuda};
  if (rest == "cuda") return device;
  absl::Status unknown =
      InvalidArgument("'", text, "' is no device; give cpu, cuda, GPUs as in cuda:0,1, or auto");
  if (!absl::ConsumePrefix(&rest, "cuda:")) return unknown;
  for (std::string_view number : absl::StrSplit(rest, ',')) {
    int ordinal = 0;
    if (!absl::SimpleAtoi(absl::StripPrefix(number, "cuda:"), &ordinal) || ordinal < 0)
      return unknown;
    if (std::ranges::count(device.ordinals, ordinal) > 0) {
      return InvalidArgument("'", text, "' names GPU ", ordinal, " twice");
    }
    device.ordinals.push_back(ordinal);
  }
  return device;
}

}  // namespace plume

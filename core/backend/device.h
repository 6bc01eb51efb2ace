#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

// Where encoders are to run.
struct Device {
  enum class Kind : uint8_t { kNotChosen, kCpu, kCuda, kAuto };

  // "cpu", "cuda", "cuda:0,1" or "auto".
  static absl::StatusOr<Device> Parse(std::string_view text);

  Kind kind = Kind::kNotChosen;  // The CPU, with a word about any GPU that could be used.
  std::vector<int> ordinals;     // Empty for the first usable GPU.
};

}  // namespace plume

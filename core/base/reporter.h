#pragma once

#include <functional>
#include <string_view>

#include "absl/status/status.h"

namespace plume {

// How long work tells its user about itself, one call at a time and from any thread. Core prints
// and draws nothing.
struct Reporter {
  std::function<void(std::string_view line)> say = [](std::string_view /*line*/) {};
  // Of one input, where the work goes on to find any others.
  std::function<void(const absl::Status& error)> fail = [](const absl::Status& /*error*/) {};
  // A stage ends when `done` reaches `total`.
  std::function<void(std::string_view unit, double done, double total)> progress =
      [](std::string_view /*unit*/, double /*done*/, double /*total*/) {};
  // Not OK once the user wants the work to stop.
  std::function<absl::Status()> still_waiting = [] { return absl::OkStatus(); };
};

}  // namespace plume

#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <utility>

#include "absl/status/status.h"

namespace plume {

// What to run once a command's flags are parsed.
using Action = std::function<absl::Status()>;

// A constant of this type adds a command to the plume program.
class Command {
 public:
  // `define` adds the command's flags.
  Command(const char* name, const char* help, Action (*define)(CLI::App&)) noexcept
      : name_(name), help_(help), define_(define), earlier_(std::exchange(latest_, this)) {}

  // Adds them all, in alphabetical order.
  static Action DefineAll(CLI::App& program);

 private:
  static inline const Command* latest_ = nullptr;

  const char* name_;
  const char* help_;
  Action (*define_)(CLI::App&);
  const Command* earlier_;
};

}  // namespace plume

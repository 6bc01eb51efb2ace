#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace plume {

// What to run once a command's flags are parsed.
using Action = std::function<absl::Status()>;

// The body of main. Exits with 0, with 1 after printing the action's error, or with 2 for a command
// line that is not understood.
int RunProgram(const char* name, const char* description, int argc, char** argv,
               absl::FunctionRef<Action(CLI::App&)> define);

}  // namespace plume

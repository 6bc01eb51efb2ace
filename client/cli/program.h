#pragma once

#include <CLI/CLI.hpp>

#include "absl/functional/function_ref.h"
#include "client/cli/command.h"

namespace plume {

// The body of main. Exits with 0, with 1 after printing the action's error, or with 2 for a command
// line that is not understood.
int RunProgram(const char* name, const char* description, int argc, char** argv,
               absl::FunctionRef<Action(CLI::App&)> define);

}  // namespace plume

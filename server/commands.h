// The command lines that need the server's side of Plume, shared by plume and plume-server.
#pragma once

#include <CLI/CLI.hpp>

#include "server/options.h"
#include "server/program.h"

namespace plume {

// Adds the flags that shape computing, as a group. `options` must outlive `command`.
CLI::App* AddComputeFlags(CLI::App& command, EngineOptions& options);

// Those, --output, and --model for options.models[0].
void AddFittingFlags(CLI::App& command, std::string& output, EngineOptions& options);

// Each adds its flags, and returns what to run once they are parsed.
Action DefineServe(CLI::App& command);
Action DefineDownload(CLI::App& command);

}  // namespace plume

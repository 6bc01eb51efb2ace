// The flags of every command that computes in its own process.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "core/engine/options.h"

namespace plume {

inline constexpr size_t kMillion = 1'000'000;

// A number from 1 to `most`. A default of 0 is not shown.
void AddSize(CLI::App& group, const char* name, size_t& value, size_t most, const char* help);

// Adds the flags that shape computing, as a group. `options` must outlive `command`.
CLI::App* AddComputeFlags(CLI::App& command, EngineOptions& options);

}  // namespace plume

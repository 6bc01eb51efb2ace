// The flags of every command that computes in its own process.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/engine/engine.h"

namespace plume {

inline constexpr size_t kMillion = 1'000'000;

// A number from 1 to `most`. A default of 0 is not shown.
void AddSize(CLI::App& group, const char* name, size_t& value, size_t most, const char* help);

// Adds the flags that shape computing, as a group. `options` must outlive `command`.
CLI::App* AddComputeFlags(CLI::App& command, EngineOptions& options);

// Those, --output, and --model for options.models[0].
void AddFittingFlags(CLI::App& command, std::string& output, EngineOptions& options);

// Starts an engine with the one model of `options`, once `output` is known to be a place for a
// head.
absl::Status FitHead(const EngineOptions& options, const std::string& output,
                     absl::FunctionRef<absl::Status(Engine&, const LoadedModel&)> fit);

}  // namespace plume

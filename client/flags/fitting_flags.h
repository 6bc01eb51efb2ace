// The flags of the commands that fit heads. What they are read into must outlive `command`.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/tasks/contacts/fit_contacts.h"
#include "core/tasks/labels/fit_labels.h"

namespace plume {

// --output, --model for options.models[0], and the flags that shape computing.
void AddFittingFlags(CLI::App& command, std::string& output, EngineOptions& options);

void AddLabelFlags(CLI::App& command, LabelJob& job);
void AddContactFlags(CLI::App& command, ContactJob& job, std::string& chain);

// Starts an engine with the one model of `options`, once `output` is known to be a place for a
// head.
absl::Status FitHead(const EngineOptions& options, const std::string& output,
                     absl::FunctionRef<absl::Status(Engine&, const LoadedModel&)> fit);

}  // namespace plume

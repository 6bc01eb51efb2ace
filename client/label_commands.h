// Each adds a command's flags, and returns what to run once they are parsed.
#pragma once

#include "server/program.h"

namespace plume {

Action DefineFitLabels(CLI::App& command);
Action DefineAnnotate(CLI::App& command);
Action DefineEvaluate(CLI::App& command);

}  // namespace plume

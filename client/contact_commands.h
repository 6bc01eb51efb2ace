// Each adds a command's flags, and returns what to run once they are parsed.
#pragma once

#include "server/program.h"

namespace plume {

Action DefineContacts(CLI::App& command);
Action DefineFitContacts(CLI::App& command);

}  // namespace plume

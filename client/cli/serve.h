#pragma once

#include "client/cli/command.h"

namespace plume {

Action DefineServe(CLI::App& command);

}  // namespace plume

#pragma once

#include "core/engine/models.h"

namespace plume {

// The heads and models of all tasks, for Engine::Start.
Catalogue AllTasks();

}  // namespace plume

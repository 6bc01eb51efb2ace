// SIGINT, SIGTERM and SIGHUP, handled on an ordinary thread where any code may run.
#pragma once

#include <functional>

#include "absl/functional/function_ref.h"

namespace plume {

// Call it first in main, before there are other threads. From then on a signal ends the process as
// usual, but for the two functions below.
void WatchStopSignals();

// `clean_up` will run before a signal ends the process.
void BeforeStopping(std::function<void()> clean_up);

// Calls `waiting`, then returns on the next signal, which does not end the process. Another does.
void AwaitStopSignal(absl::FunctionRef<void()> waiting);

}  // namespace plume

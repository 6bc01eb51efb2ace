#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace plume {

// Not OK once a call's results are no longer wanted.
using StillWaiting = absl::FunctionRef<absl::Status()>;

inline absl::Status AlwaysWaiting() { return absl::OkStatus(); }

inline absl::Status UnlessCancelled(bool cancelled) {
  return cancelled ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

}  // namespace plume

#pragma once

#include "absl/status/status.h"
#include "core/backend/backend.h"

namespace plume {

// Fails unless each worker of a float16 back end computes a few short proteins as `reference` does.
// Both get only the model's first two blocks and its output layers: that takes every kernel and
// shape of the whole model, and is quick for any size.
absl::Status SelfCheck(Backend& checked, Backend& reference, const Transformer& model);

}  // namespace plume

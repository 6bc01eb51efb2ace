#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/tensors/tensor_call.h"

namespace plume {

// A function of its inputs alone, with no weights. Every server offers all of them.
struct TensorOperation {
  std::string name;
  Signature signature;
  absl::Status (*in_float)(TensorCall&);
  absl::Status (*in_double)(TensorCall&);  // Null if no tensor is kAnyFloat.
};

std::vector<TensorOperation> TensorOperations();

}  // namespace plume

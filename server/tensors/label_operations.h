#pragma once

#include <vector>

#include "server/tensors/operations.h"

namespace plume {

// xcube's label attention and its parts.
std::vector<TensorOperation> LabelOperations();

TensorOperation LinBnDropOperation();

}  // namespace plume

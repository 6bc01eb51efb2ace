#pragma once

#include <map>
#include <vector>

#include "core/backend/cuda/plugin/interface.h"

namespace plume::cuda {

// The parts of a result, flattened. Layers follow each other.
using Parts = std::map<Part, std::vector<double>>;

// The model as its papers write it, in double, for a machine that has a GPU and no Bazel. It gives
// layers, logits, classes and dense contacts.
Parts ComputePlainly(const HostModel& model, const EncoderInput& input);

}  // namespace plume::cuda

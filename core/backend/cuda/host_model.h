#pragma once

#include "absl/status/status.h"
#include "core/backend/cuda/plugin/interface.h"
#include "core/model/transformer.h"

namespace plume {

// The model as the plug-in takes it. It refers to `model`, and a read that fails sets
// `read_status`.
cuda::HostModel AsHostModel(const Transformer& model, absl::Status& read_status);

}  // namespace plume

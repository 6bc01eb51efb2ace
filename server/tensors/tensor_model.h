#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/engine/engine.h"
#include "server/tensors/tensor_call.h"

namespace plume {

// What the Open Inference Protocol calls a model.
struct TensorModel {
  std::string name;
  std::string version;
  Signature signature;
  std::function<absl::Status(TensorCall&)> run;
};

// `model` and `engine` must outlive the result.
TensorModel ProteinTensorModel(const LoadedModel& model, Engine& engine);
TensorModel StructureTensorModel(const LoadedModel& model, Engine& engine);

}  // namespace plume

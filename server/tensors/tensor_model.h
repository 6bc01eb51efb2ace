#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/engine/engine.h"
#include "server/tensors/tensor_call.h"

namespace plume {

// What the Open Inference Protocol calls a model.
struct TensorModel {
  std::string name;
  std::string version;
  Signature signature;
  std::function<absl::Status(TensorCall&, absl::FunctionRef<absl::Status()> still_waiting)> run;
};

// `model` and `engine` must outlive the result.
TensorModel ProteinTensorModel(const LoadedModel& model, Engine& engine);
TensorModel StructureTensorModel(const LoadedModel& model, Engine& engine);

}  // namespace plume

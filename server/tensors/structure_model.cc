#include <algorithm>

#include "core/base/status.h"
#include "core/tasks/structure/tokenize_structure.h"
#include "server/tensors/tensor_model.h"

namespace plume {
namespace {

absl::Status Run(const LoadedModel& model, Engine& engine, TensorCall& call) {
  const size_t length = call.Length('L');
  if (call.Length('B') == 0) return InvalidArgument("the batch is empty");
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(call.Length('B'), 0));
  std::vector<Backbone> backbones(call.Length('B'));
  for (size_t b = 0; b < backbones.size(); ++b) {
    const size_t values = length * kBackboneValues;
    backbones[b].coordinates = {call.Input<float, 4>("coordinates").data + b * values, values};
    if (call.Has("residue_numbers")) {
      backbones[b].residue_numbers = {call.Input<int64_t, 2>("residue_numbers").data + b * length,
                                      length};
    }
  }
  size_t b = 0;
  const auto deliver = [&](const absl::StatusOr<StructureTokens>& result) {
    PLUME_RETURN_IF_ERROR(At(absl::StrCat("backbone ", b), result.status()));
    if (auto* tokens = call.Output<int64_t>("tokens")) {
      std::ranges::copy(result->tokens, tokens + b * length);
    }
    if (auto* latents = call.Output<float>("latents")) {
      std::copy_n(result->latents.data(), result->latents.size(),
                  latents + b * result->latents.size());
    }
    ++b;
    return absl::OkStatus();
  };
  return TokenizeStructures(engine, model, backbones, deliver, call.still_waiting);
}

}  // namespace

TensorModel StructureTensorModel(const LoadedModel& model, Engine& engine) {
  Signature signature = {
      .inputs = {{"coordinates", "FP32", "BLAX"}, {"residue_numbers", "INT64", "BL", true}},
      .outputs = {{"tokens", "INT64", "BL"}, {"latents", "FP32", "BLD"}},
      .fixed_axes = {{'A', 3}, {'X', 3}, {'D', model.info.width}}};
  return {model.name, model.files.folder.revision, std::move(signature),
          std::bind_front(Run, std::cref(model), std::ref(engine))};
}

}  // namespace plume

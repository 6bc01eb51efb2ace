#pragma once

#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/engine.h"
#include "core/tasks/structure/structure_encoder.h"

namespace plume {

inline constexpr const char* kDefaultStructureModel = "biohub/esm3-sm-open-v1";

absl::StatusOr<std::unique_ptr<HostModel>> LoadStructureModel(const WeightFiles& files,
                                                              ThreadPool& pool);

// Admits the call, and delivers a result or an error for each backbone, in order. `model` is one
// that takes structures.
absl::Status TokenizeStructures(
    Engine& engine, const LoadedModel& model, std::span<const Backbone> backbones,
    absl::FunctionRef<absl::Status(absl::StatusOr<StructureTokens>)> deliver,
    StillWaiting still_waiting);

}  // namespace plume

// Embeddings, and the logits, classes and contacts that the same passes give.
#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/engine.h"
#include "core/tasks/embed/protein_job.h"

namespace plume {

// Takes one sequence's result, or its own error. It may block, which holds back this call alone.
using DeliverProtein = absl::FunctionRef<absl::Status(absl::StatusOr<ProteinResult>)>;

// Checks that the model can answer and that the call is within its limits, and admits it.
absl::StatusOr<Admission::Ticket> AdmitProteins(Engine& engine, const LoadedModel& model,
                                                std::span<const std::string_view> sequences,
                                                const Query& query);

// Delivers a result for each of `count` jobs, in order, on the calling thread.
absl::Status RunProteinJobs(Engine& engine, const LoadedModel& model, size_t count,
                            absl::FunctionRef<absl::StatusOr<ProteinJob>(size_t index)> plan,
                            DeliverProtein deliver, StillWaiting still_waiting);

// Admits, plans and runs a call.
absl::Status ComputeProteins(Engine& engine, const LoadedModel& model,
                             std::span<const std::string_view> sequences, const Query& query,
                             DeliverProtein deliver, StillWaiting still_waiting);

}  // namespace plume

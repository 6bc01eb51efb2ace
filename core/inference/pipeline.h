#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/backend/encoder.h"
#include "core/inference/protein_job.h"
#include "core/inference/scheduler.h"

namespace plume {

// The other end of a call.
struct Receiver {
  // Takes one sequence's result, or its own error. It may block, which holds back this call alone.
  absl::FunctionRef<absl::Status(absl::StatusOr<ProteinResult>)> deliver;
  // Not OK once the results are no longer wanted.
  absl::FunctionRef<absl::Status()> still_waiting;
};

// The most that a pipeline queues, to within a window: a batch being computed, and a full one ready
// to follow it.
inline size_t LookaheadTokens(const Scheduler& scheduler) {
  return 2 * scheduler.batch_tokens() + kWindowResidues;
}

// Delivers one result per sequence, in order, on the calling thread. The scheduler is kept a few
// batches ahead and no more. Fails if the model cannot answer the query, or if the receiver does.
absl::Status RunPipeline(std::span<const std::string_view> sequences, const Query& query,
                         const ProteinLimits& limits, Encoder& encoder, Scheduler& scheduler,
                         const Receiver& receiver);

}  // namespace plume

#pragma once

#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "core/inference/admission.h"
#include "core/inference/pipeline.h"
#include "core/tasks/variants/scoring.h"
#include "server/models.h"
#include "server/options.h"

namespace plume {

// The limits and the queue that both protocols compute through. Thread-safe.
class Engine {
 public:
  Engine(const ServerOptions& options, ThreadPool& pool, Scheduler::Observer& observer)
      : pool_(pool),
        protein_limits_(options.limits),
        call_limits_(options.call_limits),
        admission_(options.admission, options.batch_tokens),
        scheduler_(options.batch_tokens, &observer) {}

  const ProteinLimits& protein_limits() const { return protein_limits_; }
  const CallLimits& call_limits() const { return call_limits_; }
  Admission& admission() { return admission_; }

  // OUT_OF_RANGE for more than one call may hold, which no retry will cure.
  absl::Status CheckCallSize(size_t sequences, size_t residues) const;

  // Checks the call's size, admits it and runs it as RunPipeline does.
  absl::Status Compute(const ServedModel& model, std::span<const std::string_view> sequences,
                       const Query& query, const Receiver& receiver);

  // Admits the call and runs it as ScoreVariants does.
  absl::StatusOr<std::vector<absl::StatusOr<float>>> Score(
      const ServedModel& model, std::span<const Token> wild_type,
      std::span<const absl::StatusOr<Variant>> variants, ScoringMethod method,
      const ScoringWatcher& watcher);

  // Applies a label head to a protein's per-residue embeddings, in its turn on the compute threads.
  absl::StatusOr<Annotations> Annotate(const LabelHead& head, Matrix embeddings,
                                       std::string_view residues, AnnotationQuery query);

  // Like Compute, for a structure encoder: a result or an error for each backbone, in order.
  absl::Status Tokenize(const ServedModel& model, std::span<const Backbone> backbones,
                        absl::FunctionRef<absl::Status(absl::StatusOr<StructureTokens>)> deliver,
                        absl::FunctionRef<absl::Status()> still_waiting);

  // Runs a full batch, so that the first call finds the workspace allocated and a model that cannot
  // compute is never reported ready. No call may be in progress.
  absl::Status WarmUp(const ServedModel& model) const;

 private:
  ThreadPool& pool_;  // Only for work that the scheduler runs.
  ProteinLimits protein_limits_;
  CallLimits call_limits_;
  Admission admission_;
  Scheduler scheduler_;
};

inline absl::Status UnlessCancelled(bool cancelled) {
  return cancelled ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

}  // namespace plume

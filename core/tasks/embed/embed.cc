#include "core/tasks/embed/embed.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/engine/pipeline.h"

namespace plume {

absl::StatusOr<Admission::Ticket> AdmitProteins(Engine& engine, const LoadedModel& model,
                                                std::span<const std::string_view> sequences,
                                                const Query& query) {
  if (query.logits) PLUME_RETURN_IF_ERROR(model.info.logits);
  if (query.contacts()) PLUME_RETURN_IF_ERROR(model.info.contacts);
  if (query.classes) PLUME_RETURN_IF_ERROR(model.info.classifier.status());
  size_t residues = 0;
  size_t longest = 0;
  for (const std::string_view sequence : sequences) {
    residues += sequence.size();
    longest = std::max(longest, sequence.size());
  }
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(sequences.size(), residues));
  return engine.Admit(residues + 2 * sequences.size(),
                      query.long_policy == LongPolicy::kFull ? longest : 0);
}

absl::Status RunProteinJobs(Engine& engine, const LoadedModel& model, size_t count,
                            absl::FunctionRef<absl::StatusOr<ProteinJob>(size_t index)> plan,
                            DeliverProtein deliver, StillWaiting still_waiting) {
  const auto finish = [&](absl::StatusOr<ProteinJob> job) {
    return job.ok() ? deliver(std::move(*job).Finish()) : deliver(job.status());
  };
  return Pipeline<ProteinJob>(engine.scheduler(), *model.encoder)
      .Run(count, plan, finish, still_waiting);
}

absl::Status ComputeProteins(Engine& engine, const LoadedModel& model,
                             std::span<const std::string_view> sequences, const Query& query,
                             DeliverProtein deliver, StillWaiting still_waiting) {
  PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket,
                         AdmitProteins(engine, model, sequences, query));
  const auto plan = [&](size_t i) {
    return ProteinJob::Plan(sequences[i], query, model.info, engine.options().limits);
  };
  return RunProteinJobs(engine, model, sequences.size(), plan, deliver, still_waiting);
}

}  // namespace plume

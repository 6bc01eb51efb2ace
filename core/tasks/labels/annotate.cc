#include "core/tasks/labels/annotate.h"

#include <utility>

#include "core/base/status.h"
#include "core/tasks/embed/embed.h"

namespace plume {

absl::Status AttachLabelHead(StoredHead stored, Transformer& model, LoadedHead& loaded) {
  PLUME_ASSIGN_OR_RETURN(LabelHead head, LabelHead::FromStored(std::move(stored)));
  if (head.width() != model.info.width)
    return InvalidArgument("it does not have the model's width");
  loaded.labels = head.labels.size();
  loaded.contents = std::move(head);
  return absl::OkStatus();
}

absl::Status AnnotateProteins(
    Engine& engine, const LoadedModel& model, const LabelHead& head,
    std::span<const std::string_view> sequences, AnnotationQuery query,
    absl::FunctionRef<absl::Status(absl::StatusOr<AnnotatedProtein>)> deliver,
    StillWaiting still_waiting) {
  query.max_values = (engine.options().limits.max_result_mib << 20U) / sizeof(float);
  const auto annotate = [&](absl::StatusOr<ProteinResult> protein) {
    if (!protein.ok()) return deliver(protein.status());
    const Text text = head.Prepare(std::exchange(protein->embeddings, {}), protein->residues);
    absl::StatusOr<Annotations> found;
    engine.RunOnHost(text.length(),
                     [&](ThreadPool& pool) { found = head.Annotate(text, query, pool); });
    if (!found.ok()) return deliver(found.status());
    return deliver(AnnotatedProtein{*std::move(protein), *std::move(found)});
  };
  const Query states = {.layers = {model.info.layers}, .pooling = Pooling::kNone};
  return ComputeProteins(engine, model, sequences, states, annotate, still_waiting);
}

}  // namespace plume

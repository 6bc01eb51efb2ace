// Annotate.

#include "core/tasks/labels/annotate.h"
#include "server/handlers/handler.h"
#include "server/handlers/results.h"

namespace plume {
namespace {

absl::StatusOr<AnnotationQuery> ToQuery(const v1::AnnotateRequest& request) {
  constexpr size_t kMostResidues = 1000;
  AnnotationQuery query = {.top = request.top(), .attention = request.attention()};
  if (request.has_residues()) query.residues = request.residues();
  if (query.residues <= kMostResidues) return query;
  return InvalidArgument("residues is ", query.residues, ", over the limit of ", kMostResidues,
                         "; ask for the attention instead");
}

v1::Result ToMessage(const ProteinResult& protein, const Annotations& annotations,
                     const LabelHead& head, bool with_attention) {
  v1::Result message = Describe(protein);
  for (const auto& [id, probability, residues] : annotations.labels) {
    v1::Annotation& added = *message.add_annotations();
    added.set_label(head.labels[id]);
    added.set_probability(probability);
    added.set_predicted(probability >= head.thresholds[id]);
    for (const uint32_t position : residues) added.add_residues(position + 1);
  }
  if (with_attention) {
    AddTensor(message, "attention", v1::DATA_TYPE_FLOAT32,
              {annotations.labels.size(), protein.residues.size()}, annotations.attention);
  }
  return message;
}

absl::Status Annotate(Engine& engine, const v1::AnnotateRequest& request, Call& call) {
  PLUME_ASSIGN_OR_RETURN(const auto found,
                         engine.models().FindHead(kLabelHeadKind, request.head()));
  PLUME_ASSIGN_OR_RETURN(const AnnotationQuery query, ToQuery(request));
  PLUME_ASSIGN_OR_RETURN(const auto sequences, SequencesOf(request, engine));
  const auto [model, loaded] = found;
  const auto& head = std::any_cast<const LabelHead&>(loaded->contents);
  call.Describe(*model);
  const auto deliver = [&](const absl::StatusOr<AnnotatedProtein>& result) {
    if (!result.ok()) return call.Send(result.status());
    return call.Send(ToMessage(result->protein, result->annotations, head, query.attention));
  };
  return AnnotateProteins(engine, *model, head, sequences, query, deliver, call.still_waiting());
}

const Handler kAnnotate(Annotate);

}  // namespace
}  // namespace plume

// ScoreVariants.

#include "absl/strings/escaping.h"
#include "core/tasks/variants/scoring.h"
#include "server/handlers/handler.h"
#include "server/handlers/results.h"

namespace plume {
namespace {

absl::StatusOr<ScoringMethod> ToMethod(v1::ScoringMethod method) {
  if (!v1::ScoringMethod_IsValid(method))
    return InvalidArgument("method ", method, " is not MASKED_MARGINALS or WT_MARGINALS");
  return method == v1::SCORING_METHOD_WT_MARGINALS ? ScoringMethod::kWildTypeMarginals
                                                   : ScoringMethod::kMaskedMarginals;
}

v1::VariantScore ToMessage(const ScoredVariant& scored) {
  constexpr size_t kMostEchoed = 1000;
  const auto& [variant, score] = scored;
  v1::VariantScore message;
  // A cut could split a character, which Protobuf would refuse.
  message.set_variant(
      variant.size() <= kMostEchoed
          ? variant
          : absl::CHexEscape(variant.substr(0, kMostEchoed)).substr(0, kMostEchoed));
  if (score.ok()) {
    message.set_score(*score);
  } else {
    *message.mutable_error() = ToError(score.status());
  }
  return message;
}

absl::Status Score(Engine& engine, const v1::ScoreVariantsRequest& request, Call& call) {
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model,
                         engine.models().Find(request.model(), ModelInput::kSequences));
  PLUME_ASSIGN_OR_RETURN(const ScoringMethod method, ToMethod(request.method()));
  // A variant counts as one residue.
  PLUME_RETURN_IF_ERROR(
      engine.CheckCallSize(1, request.wild_type().size() + request.variants_size()));
  call.Describe(*model);
  const auto wild_type = ParseProtein(request.wild_type(), engine.options().limits.max_residues);
  if (!wild_type.ok()) return call.Send(wild_type.status());

  const std::vector<std::string_view> variants(request.variants().begin(),
                                               request.variants().end());
  const VariantQuery query = {variants, request.has_offset() ? request.offset() : 1, method};
  const auto progress = [&](size_t done, size_t sites) { call.Progress(done, sites); };
  PLUME_ASSIGN_OR_RETURN(const auto scores, ScoreVariants(engine, *model, wild_type->residues,
                                                          query, progress, call.still_waiting()));
  v1::Result result = Describe(*wild_type, model->info);
  for (const ScoredVariant& scored : scores) *result.add_variant_scores() = ToMessage(scored);
  return call.Send(std::move(result));
}

const Handler kScore(Score);

}  // namespace
}  // namespace plume

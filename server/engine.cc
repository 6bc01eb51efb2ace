#include "server/engine.h"

#include <algorithm>
#include <numeric>

#include "core/base/status.h"

namespace plume {

absl::Status Engine::CheckCallSize(size_t sequences, size_t residues) const {
  const auto check = [](size_t count, size_t limit, std::string_view what) {
    if (count <= limit) return absl::OkStatus();
    return absl::OutOfRangeError(absl::StrCat("the call has ", count, " ", what,
                                              ", over the limit of ", limit, " (--max-call-", what,
                                              "); send fewer at a time"));
  };
  PLUME_RETURN_IF_ERROR(check(sequences, call_limits_.max_sequences, "sequences"));
  return check(residues, call_limits_.max_residues, "residues");
}

absl::Status Engine::Compute(const ServedModel& model, std::span<const std::string_view> sequences,
                             const Query& query, const Receiver& receiver) {
  size_t residues = 0;
  size_t longest = 0;
  for (const std::string_view sequence : sequences) {
    residues += sequence.size();
    longest = std::max(longest, sequence.size());
  }
  PLUME_RETURN_IF_ERROR(CheckCallSize(sequences.size(), residues));
  // However large the call, only its lookahead is in the queue, or one sequence that is not cut.
  const size_t most_queued =
      std::max(LookaheadTokens(scheduler_), query.long_policy == LongPolicy::kFull ? longest : 0);
  PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket,
                         admission_.Admit(std::min(residues + 2 * sequences.size(), most_queued)));
  return RunPipeline(sequences, query, protein_limits_, *model.encoder, scheduler_, receiver);
}

absl::StatusOr<std::vector<absl::StatusOr<float>>> Engine::Score(
    const ServedModel& model, std::span<const Token> wild_type,
    std::span<const absl::StatusOr<Variant>> variants, ScoringMethod method,
    const ScoringWatcher& watcher) {
  PLUME_ASSIGN_OR_RETURN(
      const Admission::Ticket ticket,
      admission_.Admit(std::min(wild_type.size() * variants.size(), LookaheadTokens(scheduler_))));
  return ScoreVariants(wild_type, variants, method, *model.encoder, scheduler_, watcher);
}

absl::StatusOr<Annotations> Engine::Annotate(const LabelHead& head, Matrix embeddings,
                                             std::string_view residues, AnnotationQuery query) {
  const Text text = head.Prepare(std::move(embeddings), residues);
  query.max_values = (protein_limits_.max_result_mib << 20U) / sizeof(float);
  absl::StatusOr<Annotations> annotations;
  scheduler_.RunAlone(text.length(), [&] { annotations = head.Annotate(text, query, pool_); });
  return annotations;
}

absl::Status Engine::Tokenize(
    const ServedModel& model, std::span<const Backbone> backbones,
    absl::FunctionRef<absl::Status(absl::StatusOr<StructureTokens>)> deliver,
    absl::FunctionRef<absl::Status()> still_waiting) {
  size_t residues = 0;
  for (const Backbone& backbone : backbones) residues += backbone.residues();
  PLUME_RETURN_IF_ERROR(CheckCallSize(backbones.size(), residues));
  PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket,
                         admission_.Admit(std::min(residues * StructureEncoder::kNeighbours,
                                                   LookaheadTokens(scheduler_))));
  const auto in_turn = [&](size_t rows, absl::FunctionRef<void()> piece) {
    PLUME_RETURN_IF_ERROR(still_waiting());
    scheduler_.RunAlone(rows, piece);
    return absl::OkStatus();
  };
  StructureEncoder& encoder = *model.structure_encoder;
  const size_t longest =
      std::min(protein_limits_.max_residues,
               (protein_limits_.max_result_mib << 20U) / (encoder.latent_width() * sizeof(float)));
  for (const Backbone& backbone : backbones) {
    absl::StatusOr<StructureTokens> result =
        backbone.residues() <= longest
            ? encoder.Tokenize(backbone, in_turn)
            : InvalidArgument(backbone.residues(), " residues are over the limit of ", longest,
                              " (--max-residues, --max-result-mib)");
    PLUME_RETURN_IF_ERROR(still_waiting());
    PLUME_RETURN_IF_ERROR(deliver(std::move(result)));
  }
  return absl::OkStatus();
}

absl::Status Engine::WarmUp(const ServedModel& model) const {
  if (model.structure_encoder != nullptr) {
    std::vector<float> line(2 * StructureEncoder::kNeighbours * kBackboneValues);
    std::iota(line.begin(), line.end(), 0.0F);
    const auto at_once = [](size_t /*rows*/, absl::FunctionRef<void()> piece) {
      piece();
      return absl::OkStatus();
    };
    return At(model.description.name(),
              model.structure_encoder->Tokenize({line}, at_once).status());
  }
  constexpr Token kAlanine = 5;
  const ModelInfo& info = model.encoder->info();
  const EncoderInput input = {.tokens = WithEnds(std::vector(info.window_residues, kAlanine)),
                              .layers = {info.layers}};
  const std::vector<const EncoderInput*> batch(
      DivideUp(scheduler_.batch_tokens(), input.tokens.size()), &input);
  return At(model.description.name(), model.encoder->Run(batch, [] { return false; })[0].status());
}

}  // namespace plume

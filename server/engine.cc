#include "server/engine.h"

#include <algorithm>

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

absl::Status Engine::WarmUp(const ServedModel& model) const {
  constexpr Token kAlanine = 5;
  EncoderInput input = {.tokens = std::vector<Token>(kWindowResidues + 2, kAlanine),
                        .layers = {model.encoder->info().layers}};
  input.tokens.front() = kClsToken;
  input.tokens.back() = kEosToken;
  const std::vector<const EncoderInput*> batch(
      DivideUp(scheduler_.batch_tokens(), input.tokens.size()), &input);
  return At(model.description.name(), model.encoder->Run(batch, [] { return false; })[0].status());
}

}  // namespace plume

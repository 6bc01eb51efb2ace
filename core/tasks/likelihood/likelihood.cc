#include "core/tasks/likelihood/likelihood.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/engine/pipeline.h"

namespace plume {
namespace {

struct MaskEachJob {
  size_t pass_count() const { return result.protein.residues.size(); }

  EncoderInput Input(size_t site) const {
    const std::span<const Token> residues = result.protein.residues;
    const size_t width = std::min(residues.size(), window);
    const size_t start = CentredWindowStart(site, width, residues.size());
    const size_t token = site - start + 1;
    EncoderInput input = {
        .tokens = WithEnds(residues.subspan(start, width)), .logits = true, .only_token = token};
    input.tokens[token] = kMaskToken;
    return input;
  }

  void Add(size_t site, const EncoderOutput& output) {
    const Eigen::ArrayXd logits =
        (output.logits.row(0).array() - output.logits.maxCoeff()).cast<double>();
    result.log_probabilities.push_back(logits[result.protein.residues[site]] -
                                       std::log(logits.exp().sum()));
  }

  size_t window;
  Likelihood result;
};

}  // namespace

absl::Status ScoreProteins(Engine& engine, const LoadedModel& model,
                           std::span<const std::string_view> sequences,
                           absl::FunctionRef<absl::Status(absl::StatusOr<Likelihood>)> deliver,
                           StillWaiting still_waiting) {
  PLUME_RETURN_IF_ERROR(model.info.logits);
  size_t residues = 0;
  size_t tokens = 0;
  for (const std::string_view sequence : sequences) {
    residues += sequence.size();
    tokens += sequence.size() * (sequence.size() + 2);
  }
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(sequences.size(), residues));
  PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket, engine.Admit(tokens));

  const auto plan = [&](size_t i) -> absl::StatusOr<MaskEachJob> {
    PLUME_ASSIGN_OR_RETURN(Protein protein,
                           ParseProtein(sequences[i], engine.options().limits.max_residues));
    if (const auto mask = std::ranges::find(protein.residues, kMaskToken);
        mask != protein.residues.end()) {
      return InvalidArgument("<mask> at position ", mask - protein.residues.begin() + 1,
                             " has no probability; give its residue, or X");
    }
    return MaskEachJob{model.info.window_residues, {std::move(protein)}};
  };
  const auto finish = [&](absl::StatusOr<MaskEachJob> job) {
    return job.ok() ? deliver(std::move(job->result)) : deliver(job.status());
  };
  return Pipeline<MaskEachJob>(engine.scheduler(), *model.encoder)
      .Run(sequences.size(), plan, finish, still_waiting);
}

}  // namespace plume

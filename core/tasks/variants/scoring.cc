#include "core/tasks/variants/scoring.h"

#include <algorithm>
#include <map>

#include "core/base/status.h"
#include "core/inference/pipeline.h"

namespace plume {
namespace {

// One run of the model, and the sites that are read from it.
struct Pass {
  size_t start;
  std::vector<size_t> sites;
};

using LogitsBySite = std::map<size_t, Eigen::RowVectorXf>;

std::vector<Pass> Plan(const LogitsBySite& sites, size_t length, size_t width,
                       ScoringMethod method) {
  std::vector<Pass> passes;
  for (const auto& [site, logits] : sites) {
    const size_t start = std::min(site - std::min(site, width / 2), length - width);
    if (method == ScoringMethod::kMaskedMarginals || passes.empty() ||
        passes.back().start != start) {
      passes.push_back({start});
    }
    passes.back().sites.push_back(site);
  }
  return passes;
}

EncoderInput InputOf(const Pass& pass, std::span<const Token> window, ScoringMethod method) {
  EncoderInput input = {.tokens = WithEnds(window), .logits = true};
  const size_t token = pass.sites[0] - pass.start + 1;
  if (pass.sites.size() == 1) input.only_token = token;
  if (method == ScoringMethod::kMaskedMarginals) input.tokens[token] = kMaskToken;
  return input;
}

}  // namespace

absl::StatusOr<std::vector<absl::StatusOr<float>>> ScoreVariants(
    std::span<const Token> wild_type, std::span<const absl::StatusOr<Variant>> variants,
    ScoringMethod method, Encoder& encoder, Scheduler& scheduler, const ScoringWatcher& watcher) {
  PLUME_RETURN_IF_ERROR(encoder.info().logits);
  LogitsBySite logits;
  for (const absl::StatusOr<Variant>& variant : variants) {
    for (const Substitution& change : variant.value_or(Variant())) logits[change.position];
  }
  const size_t width = std::min(wild_type.size(), encoder.info().window_residues);
  const std::vector<Pass> passes = Plan(logits, wild_type.size(), width, method);

  Scheduler::Queue queue(scheduler, encoder);
  size_t pushed = 0;
  size_t sites_done = 0;
  for (const Pass& pass : passes) {
    std::vector<EncoderInput> inputs;
    while (pushed < passes.size() &&
           queue.tokens() + inputs.size() * (width + 2) < LookaheadTokens(scheduler)) {
      const Pass& next = passes[pushed++];
      inputs.push_back(InputOf(next, wild_type.subspan(next.start, width), method));
    }
    queue.Push(std::move(inputs));
    PLUME_RETURN_IF_ERROR(queue.Await(watcher.still_waiting));
    PLUME_ASSIGN_OR_RETURN(const EncoderOutput output, queue.Pop());
    for (const size_t site : pass.sites) {
      logits[site] = output.logits.row(pass.sites.size() == 1 ? 0 : site - pass.start + 1);
    }
    PLUME_RETURN_IF_ERROR(watcher.progress(sites_done += pass.sites.size(), logits.size()));
  }

  std::vector<absl::StatusOr<float>> scores;
  for (const absl::StatusOr<Variant>& variant : variants) {
    if (!variant.ok()) {
      scores.emplace_back(variant.status());
      continue;
    }
    // The softmax's denominator cancels.
    double score = 0;
    for (const auto& [position, to] : *variant)
      score += logits[position][to] - logits[position][wild_type[position]];
    scores.emplace_back(static_cast<float>(score));
  }
  return scores;
}

}  // namespace plume

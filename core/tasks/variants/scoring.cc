#include "core/tasks/variants/scoring.h"

#include <algorithm>
#include <map>

#include "core/base/status.h"
#include "core/engine/pipeline.h"
#include "core/tasks/variants/variants.h"

namespace plume {
namespace {

using LogitsBySite = std::map<size_t, Eigen::RowVectorXf>;

// Fills in the logits of the sites that `logits` has as its keys.
class SiteJob {
 public:
  SiteJob(std::span<const Token> wild_type, size_t window, ScoringMethod method,
          LogitsBySite& logits, absl::FunctionRef<void(size_t, size_t)> progress)
      : wild_type_(wild_type),
        width_(std::min(wild_type.size(), window)),
        masked_(method == ScoringMethod::kMaskedMarginals),
        logits_(logits),
        progress_(progress) {
    for (const auto& [site, unknown] : logits) {
      const size_t start = CentredWindowStart(site, width_, wild_type.size());
      if (masked_ || passes_.empty() || passes_.back().start != start) passes_.push_back({start});
      passes_.back().sites.push_back(site);
    }
  }

  size_t pass_count() const { return passes_.size(); }

  EncoderInput Input(size_t pass) const {
    const auto& [start, sites] = passes_[pass];
    EncoderInput input = {.tokens = WithEnds(wild_type_.subspan(start, width_)), .logits = true};
    const size_t token = sites[0] - start + 1;
    if (sites.size() == 1) input.only_token = token;
    if (masked_) input.tokens[token] = kMaskToken;
    return input;
  }

  void Add(size_t pass, const EncoderOutput& output) {
    const auto& [start, sites] = passes_[pass];
    for (const size_t site : sites)
      logits_[site] = output.logits.row(sites.size() == 1 ? 0 : site - start + 1);
    progress_(sites_done_ += sites.size(), logits_.size());
  }

 private:
  // One run of the model, and the sites that are read from it.
  struct Pass {
    size_t start;
    std::vector<size_t> sites;
  };

  std::span<const Token> wild_type_;
  size_t width_;
  bool masked_;
  LogitsBySite& logits_;
  absl::FunctionRef<void(size_t, size_t)> progress_;
  std::vector<Pass> passes_;
  size_t sites_done_ = 0;
};

absl::StatusOr<float> Score(const absl::StatusOr<Variant>& variant,
                            std::span<const Token> wild_type, const LogitsBySite& logits) {
  PLUME_RETURN_IF_ERROR(variant.status());
  // The softmax's denominator cancels.
  double score = 0;
  for (const auto& [site, to] : *variant)
    score += logits.at(site)[to] - logits.at(site)[wild_type[site]];
  return static_cast<float>(score);
}

}  // namespace

absl::StatusOr<std::vector<ScoredVariant>> ScoreVariants(
    Engine& engine, const LoadedModel& model, std::span<const Token> wild_type,
    const VariantQuery& query, absl::FunctionRef<void(size_t sites_done, size_t sites)> progress,
    StillWaiting still_waiting) {
  PLUME_RETURN_IF_ERROR(model.info.logits);
  const std::string letters = Letters(wild_type);
  const auto all =
      AllSubstitutions(query.variants.empty() ? letters : std::string_view(), query.offset);
  std::vector<std::string_view> texts(query.variants.begin(), query.variants.end());
  texts.insert(texts.end(), all.begin(), all.end());
  PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket,
                         engine.Admit(wild_type.size() * texts.size()));

  const std::vector<absl::StatusOr<Variant>> variants = ParseVariants(texts, letters, query.offset);
  LogitsBySite logits;
  for (const absl::StatusOr<Variant>& variant : variants) {
    for (const Substitution& change : variant.value_or(Variant())) logits[change.position];
  }
  const auto plan = [&](size_t /*index*/) {
    return SiteJob(wild_type, model.info.window_residues, query.method, logits, progress);
  };
  const auto check = [](const absl::StatusOr<SiteJob>& job) { return job.status(); };
  PLUME_RETURN_IF_ERROR(
      Pipeline<SiteJob>(engine.scheduler(), *model.encoder).Run(1, plan, check, still_waiting));

  std::vector<ScoredVariant> scored;
  scored.reserve(texts.size());
  for (size_t i = 0; i < texts.size(); ++i)
    scored.push_back({std::string(texts[i]), Score(variants[i], wild_type, logits)});
  return scored;
}

}  // namespace plume

#include "server/fitting/fit_contacts.h"

#include <algorithm>
#include <iostream>
#include <random>

#include "absl/strings/str_format.h"
#include "core/base/progress_bar.h"
#include "core/base/status.h"
#include "core/sequences/protein.h"
#include "core/tasks/contacts/contact_regression.h"
#include "core/tasks/contacts/stored_contact_head.h"
#include "core/tasks/contacts/true_contacts.h"
#include "server/fitting/workbench.h"

namespace plume {
namespace {

struct PairCounts {
  double touching = 0;
  double apart = 0;
};

void ForEachPair(const TrainingChain& chain,
                 absl::FunctionRef<void(ResiduePair, bool touch)> visit) {
  const TrueContacts truth(chain.backbone);
  for (uint32_t i = 0; i < truth.residues(); ++i) {
    for (uint32_t j = i + kLeastContactSeparation; j < truth.residues(); ++j) {
      if (truth.observed(i) && truth.observed(j)) visit({i, j}, truth.Touch(i, j));
    }
  }
}

// Of the pairs that are apart, a random `share` stands for all.
absl::StatusOr<ContactExamples> Extract(const TrainingChain& chain, double share,
                                        std::mt19937_64& random, Encoder& encoder) {
  PLUME_ASSIGN_OR_RETURN(const Protein protein,
                         ParseProtein(chain.sequence, chain.sequence.size()));
  EncoderInput input = {.tokens = WithEnds(protein.residues)};
  std::vector<float> touching;
  ForEachPair(chain, [&](ResiduePair pair, bool touch) {
    if (!touch && !std::bernoulli_distribution(share)(random)) return;
    input.feature_pairs.push_back(pair);
    touching.push_back(touch ? 1 : 0);
  });
  Encoder::Results results = encoder.Run(std::array{&input}, [] { return false; });
  PLUME_RETURN_IF_ERROR(results[0].status());
  const auto touches = Eigen::ArrayXf::Map(touching.data(), touching.size());
  return ContactExamples{std::move(results[0]->features), touches,
                         touches + (1 - touches) / static_cast<float>(share)};
}

absl::StatusOr<PairCounts> CountPairs(const ContactJob& job, const ModelInfo& model) {
  PairCounts counts;
  for (const TrainingChain& chain : job.chains) {
    if (chain.sequence.size() > model.window_residues) {
      return InvalidArgument(chain.place, " has ", chain.sequence.size(),
                             " residues, more than the ", model.window_residues,
                             " that the model was trained on; leave it out");
    }
    ForEachPair(chain, [&](ResiduePair /*pair*/, bool touch) {
      ++(touch ? counts.touching : counts.apart);
    });
  }
  if (counts.touching > 0 && counts.apart > 0) return counts;
  return InvalidArgument(
      "the chains need residues with N, CA and C, at least 6 apart, that touch and that do not");
}

}  // namespace

absl::Status FitContacts(const ContactJob& job, const ServerOptions& options) {
  PLUME_RETURN_IF_ERROR(CheckHeadDestination(job.output));
  PLUME_ASSIGN_OR_RETURN(const auto bench, Workbench::Open(options));
  const ModelInfo& model = bench->encoder->info();
  PLUME_ASSIGN_OR_RETURN(const PairCounts counts, CountPairs(job, model));
  const double room =
      (job.feature_mib << 20U) / static_cast<double>(sizeof(float) * model.layers * model.heads);
  if (2 * counts.touching > room) {
    return InvalidArgument("the features of ", counts.touching,
                           " contacts do not fit in --feature-mib ", job.feature_mib,
                           "; about twenty structures are enough");
  }
  const double share = std::min(1.0, (room - counts.touching) / counts.apart);
  std::cerr << absl::StreamFormat(
      "%d chains with %.0f contacts; using %.0f%% of their %.0f other pairs\n", job.chains.size(),
      counts.touching, 100 * share, counts.apart);

  std::vector<ContactExamples> examples;
  std::mt19937_64 random(0);
  ProgressBar bar("chains", job.chains.size());
  for (const TrainingChain& chain : job.chains) {
    absl::StatusOr<ContactExamples> extracted = Extract(chain, share, random, *bench->encoder);
    PLUME_RETURN_IF_ERROR(At(chain.place, extracted.status()));
    examples.push_back(*std::move(extracted));
    bar.Update(examples.size());
  }
  bar.Hide();
  const ContactHead head = FitContactHead(examples, job.l1, bench->pool);
  const size_t used = head.weights.size() - std::ranges::count(head.weights, 0);
  if (used == 0)
    return InvalidArgument(
        "no attention head tells the contacts; give more structures, or lower --l1");

  StoredHead stored = ToStored(head, model.layers);
  stored.encoder = bench->identity;
  stored.details["training"] = {
      {"chains", job.chains.size()}, {"contacts", counts.touching}, {"l1", job.l1}};
  PLUME_RETURN_IF_ERROR(SaveHead(stored, job.output));
  std::cerr << absl::StreamFormat("Wrote a head that uses %d of %d attention heads to %s\n", used,
                                  head.weights.size(), job.output);
  return absl::OkStatus();
}

}  // namespace plume

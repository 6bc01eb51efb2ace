#include "core/tasks/contacts/fit_contacts.h"

#include <algorithm>
#include <random>

#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/engine/pipeline.h"
#include "core/sequences/protein.h"
#include "core/tasks/contacts/contact_regression.h"
#include "core/tasks/contacts/stored_contact_head.h"
#include "core/tasks/contacts/true_contacts.h"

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

// One chain's examples. Of the pairs that are apart, a random `share` stands for all.
class ExampleJob {
 public:
  ExampleJob(const TrainingChain& chain, const Protein& protein, double share,
             std::mt19937_64& random)
      : input_{.tokens = WithEnds(protein.residues)} {
    std::vector<float> touching;
    ForEachPair(chain, [&](ResiduePair pair, bool touch) {
      if (!touch && !std::bernoulli_distribution(share)(random)) return;
      input_.feature_pairs.push_back(pair);
      touching.push_back(touch ? 1 : 0);
    });
    examples_.touching = Eigen::ArrayXf::Map(touching.data(), touching.size());
    examples_.weights = examples_.touching + (1 - examples_.touching) / static_cast<float>(share);
  }

  static size_t pass_count() { return 1; }
  EncoderInput Input(size_t /*pass*/) { return std::move(input_); }
  void Add(size_t /*pass*/, EncoderOutput output) {
    examples_.features = std::move(output.features);
  }
  ContactExamples Finish() && { return std::move(examples_); }

 private:
  EncoderInput input_;
  ContactExamples examples_;
};

absl::StatusOr<std::vector<ContactExamples>> Extract(Engine& engine, const LoadedModel& model,
                                                     std::span<const TrainingChain> chains,
                                                     double share, const Reporter& reporter) {
  std::vector<ContactExamples> examples;
  std::mt19937_64 random(0);
  const auto plan = [&](size_t i) -> absl::StatusOr<ExampleJob> {
    PLUME_ASSIGN_OR_RETURN(const Protein protein,
                           ParseProtein(chains[i].sequence, chains[i].sequence.size()));
    return ExampleJob(chains[i], protein, share, random);
  };
  const auto keep = [&](absl::StatusOr<ExampleJob> job) {
    PLUME_RETURN_IF_ERROR(At(chains[examples.size()].place, job.status()));
    examples.push_back(std::move(*job).Finish());
    reporter.progress("chains", examples.size(), chains.size());
    return absl::OkStatus();
  };
  reporter.progress("chains", 0, chains.size());
  PLUME_RETURN_IF_ERROR(Pipeline<ExampleJob>(engine.scheduler(), *model.encoder)
                            .Run(chains.size(), plan, keep, reporter.still_waiting));
  return examples;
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

absl::Status FitContacts(Engine& engine, const LoadedModel& model, const ContactJob& job,
                         const Reporter& reporter) {
  PLUME_ASSIGN_OR_RETURN(const PairCounts counts, CountPairs(job, model.info));
  const double room = (job.feature_mib << 20U) /
                      static_cast<double>(sizeof(float) * model.info.layers * model.info.heads);
  if (2 * counts.touching > room) {
    return Concerning({"feature_mib"}, InvalidArgument("the features of ", counts.touching,
                                                       " contacts do not fit in ", job.feature_mib,
                                                       " MiB; about twenty structures are enough"));
  }
  const double share = std::min(1.0, (room - counts.touching) / counts.apart);
  reporter.say(
      absl::StrFormat("%d chains with %.0f contacts; using %.0f%% of their %.0f other pairs",
                      job.chains.size(), counts.touching, 100 * share, counts.apart));

  PLUME_ASSIGN_OR_RETURN(const auto examples, Extract(engine, model, job.chains, share, reporter));
  ContactHead head;
  engine.RunOnHost(0, [&](ThreadPool& pool) {
    head = FitContactHead(examples, job.l1, pool, reporter.still_waiting);
  });
  PLUME_RETURN_IF_ERROR(reporter.still_waiting());
  const size_t used = head.weights.size() - std::ranges::count(head.weights, 0);
  if (used == 0) {
    return Concerning(
        {"l1"},
        InvalidArgument(
            "no attention head tells the contacts; give more structures, or lower the penalty"));
  }

  StoredHead stored = ToStored(head, model.info.layers);
  PLUME_ASSIGN_OR_RETURN(stored.encoder, model.Identify());
  stored.details["training"] = {
      {"chains", job.chains.size()}, {"contacts", counts.touching}, {"l1", job.l1}};
  PLUME_RETURN_IF_ERROR(SaveHead(stored, job.output));
  reporter.say(absl::StrFormat("Wrote a head that uses %d of %d attention heads to %s", used,
                               head.weights.size(), job.output));
  return absl::OkStatus();
}

}  // namespace plume

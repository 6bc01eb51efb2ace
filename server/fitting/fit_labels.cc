#include "server/fitting/fit_labels.h"

#include <iostream>
#include <map>
#include <numeric>
#include <set>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"
#include "core/base/progress_bar.h"
#include "core/base/status.h"
#include "core/inference/pipeline.h"
#include "core/tasks/labels/fitting.h"
#include "server/fitting/workbench.h"
#include "server/flag_names.h"

namespace plume {
namespace {

// Copies of a sequence stay together, so that validation sees nothing that training did.
absl::Status Split(const LabelJob& job, LabelData& data) {
  std::set<std::string_view> held_out;
  if (std::ranges::none_of(job.rows, &TrainingRow::valid)) {
    std::set<std::string_view> distinct;
    for (const LabelledProtein& protein : data.proteins) distinct.insert(protein.residues);
    std::ranges::sample(distinct, std::inserter(held_out, held_out.end()),
                        DivideUp(distinct.size(), 10), Random(job.fit.seed));
  }
  for (size_t i = 0; i < job.rows.size(); ++i) {
    const bool valid = job.rows[i].valid || held_out.contains(data.proteins[i].residues);
    (valid ? data.valid : data.train).push_back(i);
  }
  if (!data.train.empty()) return absl::OkStatus();
  return InvalidArgument("no row is left to train on; mark rows with 'train' in the split column");
}

// Labels that only validation has get ids past those of the head.
absl::Status NumberLabels(const LabelJob& job, LabelData& data) {
  std::map<std::string, uint32_t> ids;
  for (const size_t i : data.train) {
    for (const std::string& label : job.rows[i].labels) {
      if (label.size() > kMaxLabelBytes) {
        return InvalidArgument(job.rows[i].place, ": a label is over ", kMaxLabelBytes, " bytes");
      }
      ids[label] = 0;
    }
  }
  for (auto& [label, id] : ids) {
    id = data.labels.size();
    data.labels.push_back(label);
  }
  for (size_t i = 0; i < job.rows.size(); ++i) {
    std::set<uint32_t> own;
    for (const std::string& label : job.rows[i].labels) {
      own.insert(ids.try_emplace(label, ids.size()).first->second);
    }
    data.proteins[i].labels.assign(own.begin(), own.end());
  }
  const auto measurable = [&](size_t i) {
    return !data.proteins[i].labels.empty() && data.proteins[i].labels[0] < data.labels.size();
  };
  if (std::ranges::any_of(data.valid, measurable)) return absl::OkStatus();
  return InvalidArgument("no validation row has a label that a training row has; give more rows");
}

absl::StatusOr<LabelData> Prepare(const LabelJob& job, const ProteinLimits& limits) {
  constexpr size_t kMostListed = 20;
  LabelData data;
  size_t bad = 0;
  size_t changed = 0;
  for (const TrainingRow& row : job.rows) {
    const absl::StatusOr<Protein> protein = ParseProtein(row.sequence, limits.max_residues);
    if (!protein.ok()) {
      if (++bad <= kMostListed)
        std::cerr << WithFlagNames(At(row.place, protein.status())).message() << '\n';
      continue;
    }
    for (const Notice& notice : protein->notices) {
      if (++changed <= kMostListed)
        std::cerr << row.place << ": warning: " << notice.message << '\n';
    }
    data.proteins.push_back({Letters(protein->residues)});
  }
  if (changed > kMostListed) std::cerr << changed - kMostListed << " more warnings\n";
  if (bad > 0) return InvalidArgument(bad, " of ", job.rows.size(), " rows have a bad sequence");
  PLUME_RETURN_IF_ERROR(Split(job, data));
  PLUME_RETURN_IF_ERROR(NumberLabels(job, data));
  PLUME_RETURN_IF_ERROR(CheckLabelFit(job.fit, data.labels.size()));
  return data;
}

absl::StatusOr<StateCache> Embed(const LabelJob& job, const LabelData& data, Workbench& bench,
                                 const ServerOptions& options) {
  const ModelInfo& model = bench.encoder->info();
  const Query query = {.layers = {model.layers}, .pooling = Pooling::kNone};
  std::vector<std::string_view> sequences;
  std::vector<size_t> lengths;
  absl::crc32c_t sum{0};
  for (size_t i = 0; i < job.rows.size(); ++i) {
    sequences.emplace_back(job.rows[i].sequence);
    PLUME_RETURN_IF_ERROR(At(
        job.rows[i].place, ProteinJob::Plan(sequences[i], query, model, options.limits).status()));
    lengths.push_back(data.proteins[i].residues.size());
    sum = absl::ExtendCrc32c(sum, data.proteins[i].residues + "\n");
  }
  const bool keep = !job.cache.empty();
  const std::string fingerprint = absl::StrCat(
      bench.identity.checksum, " ", bench.models.all()[0].description.precision(), " ", sum);
  PLUME_ASSIGN_OR_RETURN(StateCache cache,
                         StateCache::Open(keep ? job.cache : ScratchPathBeside(job.output).string(),
                                          keep, fingerprint, lengths, model.width));

  size_t done =
      std::reduce(lengths.begin(), lengths.begin() + static_cast<ptrdiff_t>(cache.size()));
  std::cerr << "Embedding " << sequences.size() - cache.size() << " proteins\n";
  ProgressBar bar("residues", std::reduce(lengths.begin(), lengths.end()), done);
  const auto deliver = [&](const absl::StatusOr<ProteinResult>& result) {
    const std::string& place = job.rows[cache.size()].place;
    bar.Update(done += lengths[cache.size()]);
    return At(place, result.ok() ? cache.Append(result->embeddings) : result.status());
  };
  Scheduler scheduler(options.batch_tokens);
  PLUME_RETURN_IF_ERROR(RunPipeline(std::span(sequences).subspan(cache.size()), query,
                                    options.limits, *bench.encoder, scheduler,
                                    {deliver, [] { return absl::OkStatus(); }}));
  return cache;
}

void Describe(const LabelFitOptions& fit, const LabelData& data, const Epoch& epoch,
              StoredHead& head) {
  head.details["metrics"] = {{"fmax", epoch.valid.fmax},
                             {"micro_aupr", epoch.valid.micro_aupr},
                             {"macro_aupr", epoch.valid.macro_aupr}};
  head.details["training"] = {{"train_rows", data.train.size()},
                              {"valid_rows", data.valid.size()},
                              {"epoch", epoch.number},
                              {"seed", fit.seed},
                              {"batch", fit.batch_proteins},
                              {"learning_rate", fit.learning_rate},
                              {"l2", fit.l2},
                              {"attention_l2", fit.attention_l2},
                              {"dropout", fit.dropout},
                              {"residue_dropout", fit.residue_dropout}};
}

}  // namespace

absl::Status FitLabels(const LabelJob& job, const ServerOptions& options) {
  PLUME_RETURN_IF_ERROR(CheckHeadDestination(job.output));
  PLUME_ASSIGN_OR_RETURN(const LabelData data, Prepare(job, options.limits));
  std::cerr << absl::StreamFormat("%d labels, %d rows to train on and %d to validate on\n",
                                  data.labels.size(), data.train.size(), data.valid.size());
  PLUME_ASSIGN_OR_RETURN(const auto bench, Workbench::Open(options));
  PLUME_ASSIGN_OR_RETURN(const StateCache states, Embed(job, data, *bench, options));

  ProgressBar bar("proteins", data.train.size());
  const auto report = [&](const Epoch& epoch) {
    bar.Restart(0);
    std::cerr << absl::StreamFormat(
        "Epoch %d: loss %.3f; validation Fmax %.4f, micro AUPR %.4f, macro AUPR %.4f\n",
        epoch.number, epoch.loss, epoch.valid.fmax, epoch.valid.micro_aupr, epoch.valid.macro_aupr);
  };
  PLUME_ASSIGN_OR_RETURN(const FittedLabels fitted,
                         FitLabelHead(data, states, job.fit, bench->pool,
                                      {[&](size_t done) { bar.Update(done); }, report}));
  StoredHead head = fitted.head.ToStored();
  head.encoder = bench->identity;
  Describe(job.fit, data, fitted.epoch, head);
  PLUME_RETURN_IF_ERROR(SaveHead(head, job.output));
  std::cerr << "Wrote the head of epoch " << fitted.epoch.number << " to " << job.output << '\n';
  return absl::OkStatus();
}

}  // namespace plume

#include "core/tasks/labels/fit_labels.h"

#include <map>
#include <numeric>
#include <set>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/tasks/embed/embed.h"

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

absl::StatusOr<StateCache> Embed(Engine& engine, const LoadedModel& model,
                                 const std::string& checksum, const LabelJob& job,
                                 const LabelData& data, const Reporter& reporter) {
  const Query query = {.layers = {model.info.layers}, .pooling = Pooling::kNone};
  const auto plan = [&](size_t row) {
    return ProteinJob::Plan(job.rows[row].sequence, query, model.info, engine.options().limits);
  };
  std::vector<size_t> lengths;
  absl::crc32c_t sum{0};
  for (size_t i = 0; i < job.rows.size(); ++i) {
    PLUME_RETURN_IF_ERROR(At(job.rows[i].place, plan(i).status()));
    lengths.push_back(data.proteins[i].residues.size());
    sum = absl::ExtendCrc32c(sum, data.proteins[i].residues + "\n");
  }
  const bool keep = !job.cache.empty();
  const std::string fingerprint = absl::StrCat(checksum, " ", NameOf(model.precision), " ", sum);
  PLUME_ASSIGN_OR_RETURN(StateCache cache,
                         StateCache::Open(keep ? job.cache : ScratchPathBeside(job.output).string(),
                                          keep, fingerprint, lengths, model.info.width));

  const size_t cached = cache.size();
  const size_t total = std::reduce(lengths.begin(), lengths.end());
  size_t done = std::reduce(lengths.begin(), lengths.begin() + static_cast<ptrdiff_t>(cached));
  reporter.say(absl::StrCat("Embedding ", lengths.size() - cached, " proteins"));
  reporter.progress("residues", done, total);
  const auto deliver = [&](const absl::StatusOr<ProteinResult>& result) {
    const std::string& place = job.rows[cache.size()].place;
    reporter.progress("residues", done += lengths[cache.size()], total);
    return At(place, result.ok() ? cache.Append(result->embeddings) : result.status());
  };
  PLUME_RETURN_IF_ERROR(RunProteinJobs(
      engine, model, lengths.size() - cached, [&](size_t i) { return plan(cached + i); }, deliver,
      reporter.still_waiting));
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

absl::StatusOr<LabelData> PrepareLabels(const LabelJob& job, const ProteinLimits& limits,
                                        const Reporter& reporter) {
  constexpr size_t kMostListed = 20;
  LabelData data;
  size_t bad = 0;
  size_t changed = 0;
  for (const TrainingRow& row : job.rows) {
    const absl::StatusOr<Protein> protein = ParseProtein(row.sequence, limits.max_residues);
    if (!protein.ok()) {
      if (++bad <= kMostListed) reporter.fail(At(row.place, protein.status()));
      continue;
    }
    for (const Notice& notice : protein->notices) {
      if (++changed <= kMostListed)
        reporter.say(absl::StrCat(row.place, ": warning: ", notice.message));
    }
    data.proteins.push_back({Letters(protein->residues)});
  }
  if (changed > kMostListed) reporter.say(absl::StrCat(changed - kMostListed, " more warnings"));
  if (bad > 0) return InvalidArgument(bad, " of ", job.rows.size(), " rows have a bad sequence");
  PLUME_RETURN_IF_ERROR(Split(job, data));
  PLUME_RETURN_IF_ERROR(NumberLabels(job, data));
  PLUME_RETURN_IF_ERROR(CheckLabelFit(job.fit, data.labels.size()));
  reporter.say(absl::StrFormat("%d labels, %d rows to train on and %d to validate on",
                               data.labels.size(), data.train.size(), data.valid.size()));
  return data;
}

absl::Status FitLabels(Engine& engine, const LoadedModel& model, const LabelJob& job,
                       const LabelData& data, const Reporter& reporter) {
  PLUME_ASSIGN_OR_RETURN(const EncoderIdentity identity, model.Identify());
  PLUME_ASSIGN_OR_RETURN(const StateCache states,
                         Embed(engine, model, identity.checksum, job, data, reporter));

  const auto within_epoch = [&](size_t done) {
    reporter.progress("proteins", done, data.train.size());
    return reporter.still_waiting();
  };
  const auto epoch_done = [&](const Epoch& epoch) {
    reporter.say(absl::StrFormat(
        "Epoch %d: loss %.3f; validation Fmax %.4f, micro AUPR %.4f, macro AUPR %.4f", epoch.number,
        epoch.loss, epoch.valid.fmax, epoch.valid.micro_aupr, epoch.valid.macro_aupr));
  };
  absl::StatusOr<FittedLabels> fitted;
  engine.RunOnHost(0, [&](ThreadPool& pool) {
    fitted = FitLabelHead(data, states, job.fit, pool, {within_epoch, epoch_done});
  });
  PLUME_RETURN_IF_ERROR(fitted.status());
  StoredHead head = fitted->head.ToStored();
  head.encoder = identity;
  Describe(job.fit, data, fitted->epoch, head);
  PLUME_RETURN_IF_ERROR(SaveHead(head, job.output));
  reporter.say(absl::StrCat("Wrote the head of epoch ", fitted->epoch.number, " to ", job.output));
  return absl::OkStatus();
}

}  // namespace plume

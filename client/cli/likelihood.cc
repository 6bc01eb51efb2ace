// plume likelihood

#include <cmath>
#include <numeric>

#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/jobs/table_output.h"
#include "core/base/status.h"

namespace plume {
namespace {

struct LikelihoodOptions {
  bool per_residue = false;
};

absl::Status AddScoreRows(bool per_residue, const RecordInfo& record, const Reply& reply,
                          TableWriter& table) {
  PLUME_ASSIGN_OR_RETURN(const v1::Tensor* tensor, reply.Find("log_probabilities"));
  const std::vector<float> values = ValuesOf<float>(*tensor);
  if (!per_residue) {
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    return table.Add({record.key, absl::StrCat(values.size()), absl::StrCat(sum),
                      absl::StrCat(std::exp(-sum / values.size()))});
  }
  for (size_t i = 0; i < values.size(); ++i) {
    PLUME_RETURN_IF_ERROR(
        table.Add({record.key, absl::StrCat(i + 1), reply.result.residues().substr(i, 1),
                   absl::StrCat(values[i])}));
  }
  return absl::OkStatus();
}

absl::Status RunLikelihood(const JobOptions& common, const LikelihoodOptions& options,
                           const Connect& connect) {
  std::vector<std::string> titles = {"id", "length", "pseudo_log_likelihood", "pseudo_perplexity"};
  if (options.per_residue) titles = {"id", "position", "residue", "log_probability"};
  Job job = {.needs = v1::CAPABILITY_LOGITS};
  job.SetRequest(v1::ScoreProteinsRequest());
  PLUME_ASSIGN_OR_RETURN(
      job.outputs.emplace_back(),
      CreateTableOutput(common.output, titles, std::bind_front(AddScoreRows, options.per_residue)));
  return RunFastaJob(common, job, connect);
}

Action DefineLikelihood(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, kDefaultModel);
  auto options = std::make_shared<LikelihoodOptions>();
  job->AddFasta();
  job->AddResumableOutput("A .tsv or .csv file (default: print the table)");
  command.add_flag("--per-residue", options->per_residue,
                   "A row for each residue, not for each protein");
  return [=] { return job->Run(RunLikelihood, *options); };
}

const Command kLikelihood("likelihood", "Give each protein of a FASTA file its pseudo-perplexity",
                          DefineLikelihood);

}  // namespace
}  // namespace plume

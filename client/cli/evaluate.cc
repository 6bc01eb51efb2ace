// plume evaluate

#include <iostream>
#include <map>
#include <set>

#include "absl/strings/str_format.h"
#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/formats/label_table.h"
#include "client/formats/splits.h"
#include "core/base/status.h"
#include "core/tasks/labels/metrics.h"

namespace plume {
namespace {

struct EvaluateOptions {
  std::string table;
  std::string split;  // Empty for "test", or for every row of a table that has no split column.
};

class Evaluation final : public Output {
 public:
  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    // Every reply has all of the head's labels, so they take the first ids.
    ScoredProtein& protein = proteins_.emplace_back();
    protein.probabilities.resize(reply.result.annotations_size());
    for (const v1::Annotation& found : reply.result.annotations()) {
      protein.probabilities.at(IdOf(found.label())) = found.probability();
    }
    std::set<uint32_t> truth;
    for (const std::string& label :
         std::get<std::vector<std::string>>(record.details.at("labels"))) {
      truth.insert(IdOf(label));
    }
    protein.labels.assign(truth.begin(), truth.end());
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    if (const size_t unknown = ids_.size() - proteins_[0].probabilities.size(); unknown > 0) {
      std::cerr << "Labels that the head was not trained on, which count as missed: " << unknown
                << '\n';
    }
    const LabelMetrics metrics = MeasureLabels(proteins_);
    std::cout << absl::StreamFormat(
        "proteins\t%d\nFmax\t%.4f\nmicro AUPR\t%.4f\nmacro AUPR\t%.4f\n", proteins_.size(),
        metrics.fmax, metrics.micro_aupr, metrics.macro_aupr);
    return absl::OkStatus();
  }

 private:
  uint32_t IdOf(const std::string& label) {
    return ids_.try_emplace(label, ids_.size()).first->second;
  }

  std::map<std::string, uint32_t> ids_;
  std::vector<ScoredProtein> proteins_;
};

absl::Status RunEvaluate(const JobOptions& common, const EvaluateOptions& options,
                         const Connect& connect) {
  PLUME_ASSIGN_OR_RETURN(const LabelTable table, ReadLabelTable(options.table));
  std::cerr << table.notes;
  const std::string split =
      options.split.empty() && table.has_split ? "test" : SplitName(options.split);
  RecordList records;
  size_t residues = 0;
  for (const LabelRow& row : table.rows) {
    if (row.split != split) continue;
    records.Add({.header = row.id,
                 .sequence = row.sequence,
                 .line = row.line,
                 .file = table.name,
                 .details = {{"labels", row.labels}},
                 .work = static_cast<double>(row.sequence.size())});
    residues += row.sequence.size();
  }
  if (records.empty()) {
    return InvalidArgument(table.name, " has no row in the split '", split, "'; it has ",
                           table.has_split ? table.CountSplits() : "no split column");
  }
  if (table.has_split) std::cerr << "Rows by split: " << table.CountSplits() << '\n';
  v1::AnnotateRequest request;
  request.set_head(common.head);
  request.set_top(UINT32_MAX);
  request.set_residues(0);
  Job job = {.needs = v1::CAPABILITY_LABELS};
  job.SetRequest(request);
  job.outputs.push_back(std::make_unique<Evaluation>());
  return RunJob(common, job, {records, "residues", residues}, connect);
}

Action DefineEvaluate(CLI::App& command) {
  auto job = LabelJobFlags(command);
  auto options = std::make_shared<EvaluateOptions>();
  command.add_option("TABLE", options->table, kLabelTableHelp)->required();
  command.add_option("--split", options->split, "The rows to use, if there is a split column")
      ->default_str("test");
  return [=] { return job->Run(RunEvaluate, *options); };
}

const Command kEvaluate("evaluate", "Measure a label head on a table", DefineEvaluate);

}  // namespace
}  // namespace plume

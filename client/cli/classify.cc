// plume classify

#include <algorithm>

#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/jobs/table_output.h"
#include "core/base/status.h"

namespace plume {
namespace {

struct ClassifyOptions {
  bool all_classes = false;
};

absl::Status AddClassRows(bool all_classes, const RecordInfo& record, const Reply& reply,
                          TableWriter& table) {
  PLUME_ASSIGN_OR_RETURN(const v1::Tensor* tensor, reply.Find("class_logits"));
  const std::vector<float> logits = ValuesOf<float>(*tensor);
  const auto linked = reply.Find("class_probabilities");
  const std::vector<float> probabilities =
      linked.ok() ? ValuesOf<float>(**linked) : std::vector<float>();
  const bool per_residue = tensor->shape_size() == 2;
  const bool exclusive = reply.provenance->model().class_link() == "softmax";
  const size_t classes = tensor->column_labels_size();
  for (size_t row = 0; row * classes < logits.size(); ++row) {
    const auto own = std::span(logits).subspan(row * classes, classes);
    const size_t best = std::ranges::max_element(own) - own.begin();
    for (size_t c = 0; c < classes; ++c) {
      if (exclusive && !all_classes && c != best) continue;
      PLUME_RETURN_IF_ERROR(
          table.Add({record.key, per_residue ? absl::StrCat(row + 1) : "",
                     per_residue ? reply.result.residues().substr(row, 1) : "",
                     tensor->column_labels(c), absl::StrCat(own[c]),
                     linked.ok() ? absl::StrCat(probabilities.at(row * classes + c)) : ""}));
    }
  }
  return absl::OkStatus();
}

absl::Status RunClassify(const JobOptions& common, const ClassifyOptions& options,
                         const Connect& connect) {
  Job job;
  job.SetRequest(BaseRequest<v1::ClassifyRequest>(common));
  PLUME_ASSIGN_OR_RETURN(
      job.outputs.emplace_back(),
      CreateTableOutput(common.output,
                        {"id", "position", "residue", "class", "logit", "probability"},
                        std::bind_front(AddClassRows, options.all_classes)));
  return RunFastaJob(common, job, connect);
}

Action DefineClassify(CLI::App& command) {
  auto job = FastaJobFlags(command, "A .tsv or .csv file (default: print the table)");
  auto options = std::make_shared<ClassifyOptions>();
  command.add_flag("--all-classes", options->all_classes,
                   "Not only the best of classes that exclude each other");
  return [=] { return job->Run(RunClassify, *options); };
}

const Command kClassify("classify", "Apply a fine-tuned model's classifier to a FASTA file",
                        DefineClassify);

}  // namespace
}  // namespace plume

#include "client/label_commands.h"

#include <iostream>

#include "client/commands/annotate.h"
#include "client/commands/evaluate.h"
#include "client/formats/label_table.h"
#include "client/job_flags.h"
#include "core/base/status.h"
#include "core/tasks/labels/fit_labels.h"
#include "server/commands.h"

namespace plume {
namespace {

constexpr const char* kTableHelp =
    "TSV or CSV with the columns id, sequence, labels and maybe split";

absl::StatusOr<std::vector<TrainingRow>> ReadTrainingRows(const std::string& path) {
  PLUME_ASSIGN_OR_RETURN(LabelTable table, ReadLabelTable(path));
  if (table.has_split) {
    std::cerr << "Rows by split, of which only train and valid are used: " << table.CountSplits()
              << '\n';
  }
  std::vector<TrainingRow> rows;
  for (LabelRow& row : table.rows) {
    if (table.has_split && row.split != "train" && row.split != "valid") continue;
    rows.push_back({absl::StrCat(table.name, ":", row.line, ": ", row.id), std::move(row.sequence),
                    std::move(row.labels), row.split == "valid"});
  }
  return rows;
}

void AddTrainingFlags(CLI::App& group, LabelFitOptions& fit) {
  const auto add = [&](const char* name, auto& value, const char* help, double least, double most) {
    const auto within = [=](const std::string& text) {
      const double number = std::strtod(text.c_str(), nullptr);
      return number >= least && number <= most ? "" : absl::StrCat("give ", least, " to ", most);
    };
    return group.add_option(name, value, help)->check(within)->capture_default_str();
  };
  group.add_option("--attention", fit.attention, "How a label weighs the residues")
      ->check(CLI::IsMember({"linear", "planted", "differentiable"}))
      ->capture_default_str();
  add("--keep", fit.keep, "Zero all but a label's N + 1 highest scores", 0, 1e6);
  add("--kmer", fit.kmer, "Residues in a token of the planted kinds", 1, 4);
  add("--epochs", fit.epochs, "The most passes over the training rows", 1, 1e6);
  add("--patience", fit.patience, "Stop after so many epochs with no gain", 1, 1e6);
  add("--batch", fit.batch_proteins, "Proteins in a mini-batch", 1, 4096);
  add("--learning-rate", fit.learning_rate, "Adam's step size", 1e-9, 10);
  add("--l2", fit.l2, "Pulls the output weights towards 0", 0, 1e9);
  add("--attention-l2", fit.attention_l2, "Pulls the attention towards a plain mean", 0, 1e9);
  add("--dropout", fit.dropout, "The share of values zeroed in training", 0, 0.99);
  add("--residue-dropout", fit.residue_dropout, "The share of residues left out in training", 0,
      0.99);
  add("--seed", fit.seed, "The same seed gives the same head", 0, 1e18);
}

std::shared_ptr<JobFlags> HeadJobFlags(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, "");
  job->AddHead("A folder from fit-labels; with --server, its name there (default: the first)");
  return job;
}

}  // namespace

Action DefineFitLabels(CLI::App& command) {
  struct Flags {
    std::string table;
    LabelJob job;
    EngineOptions compute = {.models = {kDefaultModel}};
  };
  auto flags = std::make_shared<Flags>();
  command.add_option("TABLE", flags->table, kTableHelp)->required();
  AddFittingFlags(command, flags->job.output, flags->compute);
  command
      .add_option("--cache", flags->job.cache, "Keep the embeddings in this file for later fits")
      ->type_name("FILE");
  AddTrainingFlags(*command.add_option_group("Training"), flags->job.fit);
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(flags->job.rows, ReadTrainingRows(flags->table));
    PLUME_ASSIGN_OR_RETURN(const LabelData data, PrepareLabels(flags->job, flags->compute));
    return FitHead(flags->compute, flags->job.output,
                   [&](Engine& engine, const LoadedModel& model) {
                     return FitLabels(engine, model, flags->job, data);
                   });
  };
}

Action DefineAnnotate(CLI::App& command) {
  auto job = HeadJobFlags(command);
  auto options = std::make_shared<AnnotateOptions>();
  job->AddFasta();
  job->AddResumableOutput("A .tsv or .csv file (default: print the table)");
  command
      .add_option("--top", options->top,
                  "The N most probable labels (default: those over their thresholds)")
      ->type_name("N")
      ->check(CLI::Range(1U, UINT32_MAX).description(""));
  command.add_option("--residues", options->residues, "How many residues to list for a label")
      ->type_name("N")
      ->capture_default_str();
  command
      .add_option("--png", options->png_folder, "Draw each protein's attention into this folder")
      ->type_name("DIR");
  return [=] { return job->Run(RunAnnotate, *options); };
}

Action DefineEvaluate(CLI::App& command) {
  auto job = HeadJobFlags(command);
  auto options = std::make_shared<EvaluateOptions>();
  command.add_option("TABLE", options->table, kTableHelp)->required();
  command.add_option("--split", options->split, "The rows to use, if there is a split column")
      ->default_str("test");
  return [=] { return job->Run(RunEvaluate, *options); };
}

}  // namespace plume

// plume fit-labels

#include <iostream>

#include "client/cli/command.h"
#include "client/cli/engine_flags.h"
#include "client/formats/label_table.h"
#include "core/base/status.h"
#include "core/tasks/labels/fit_labels.h"

namespace plume {
namespace {

absl::StatusOr<std::vector<TrainingRow>> ReadTrainingRows(const std::string& path) {
  PLUME_ASSIGN_OR_RETURN(LabelTable table, ReadLabelTable(path));
  std::cerr << table.notes;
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

Action DefineFitLabels(CLI::App& command) {
  struct Flags {
    std::string table;
    LabelJob job;
    EngineOptions compute = {.models = {kDefaultModel}};
  };
  auto flags = std::make_shared<Flags>();
  command.add_option("TABLE", flags->table, kLabelTableHelp)->required();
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

const Command kFitLabels("fit-labels", "Fit a head that predicts the labels of a table of proteins",
                         DefineFitLabels);

}  // namespace
}  // namespace plume

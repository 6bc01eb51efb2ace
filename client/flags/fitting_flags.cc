#include "client/flags/fitting_flags.h"

#include "client/flags/engine_flags.h"
#include "core/base/status.h"
#include "core/tasks/catalogue.h"

namespace plume {
namespace {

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

}  // namespace

void AddFittingFlags(CLI::App& command, std::string& output, EngineOptions& options) {
  command.add_option("-o,--output", output, "The folder to write")->type_name("HEAD")->required();
  command.add_option("-m,--model", options.models[0], "A hub id[@revision] or a folder")
      ->capture_default_str();
  AddComputeFlags(command, options);
}

void AddLabelFlags(CLI::App& command, LabelJob& job) {
  command.add_option("--cache", job.cache, "Keep the embeddings in this file for later fits")
      ->type_name("FILE");
  AddTrainingFlags(*command.add_option_group("Training"), job.fit);
}

void AddContactFlags(CLI::App& command, ContactJob& job, std::string& chain) {
  command.add_option("--chain", chain, "The chain of each file (default: its first protein chain)");
  command.add_option("--l1", job.l1, "The penalty; a higher one uses fewer attention heads")
      ->check(CLI::Range(1e-3, 1e9).description(""))
      ->capture_default_str();
  command
      .add_option("--feature-mib", job.feature_mib,
                  "Past this, pairs that do not touch are sampled")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->capture_default_str();
}

absl::Status FitHead(const EngineOptions& options, const std::string& output,
                     absl::FunctionRef<absl::Status(Engine&, const LoadedModel&)> fit) {
  PLUME_RETURN_IF_ERROR(CheckHeadDestination(output));
  PLUME_ASSIGN_OR_RETURN(const auto engine, Engine::Start(options, AllTasks()));
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model,
                         engine->models().Find(options.models[0], ModelInput::kSequences));
  return fit(*engine, *model);
}

}  // namespace plume

// The plume command: its subcommands and their flags.

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "client/commands/classify.h"
#include "client/commands/embed.h"
#include "client/commands/score.h"
#include "client/commands/tokenize.h"
#include "client/contact_commands.h"
#include "client/job_flags.h"
#include "client/label_commands.h"
#include "client/rpc/client.h"
#include "core/base/status.h"
#include "core/tasks/structure/tokenize_structure.h"
#include "server/commands.h"
#include "server/program.h"

namespace plume {
namespace {

Action DefineEmbed(CLI::App& command) {
  auto job = FastaJobFlags(command, "A .h5 or .npz file (default: print a summary)");
  auto options = std::make_shared<EmbedOptions>();
  command.add_option("--pooling", options->pooling, "none keeps a row per residue")
      ->check(CLI::IsMember({"mean", "cls", "none"}))
      ->default_str("mean");
  command.add_option("--layers", options->layers, "Such as 0,3,-1; 0 is the token embedding")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->default_str("-1");
  command.add_flag("--logits", options->logits,
                   "Write each residue's logits in place of embeddings");
  command.add_option("--dtype", options->dtype, "The type stored in OUT")
      ->check(CLI::IsMember({"float32", "float16"}))
      ->capture_default_str();
  command.add_flag("--matrix", options->matrix, "Write ids and one [N, D] array");
  return [=] { return job->Run(RunEmbed, *options); };
}

Action DefineScore(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, kDefaultModel);
  auto options = std::make_shared<ScoreOptions>();
  job->AddFasta();
  job->AddOutput("A .csv or .tsv file (default: print the table)");
  command
      .add_option("--variants", options->variants,
                  "With a column 'mutant' (default: every substitution)")
      ->type_name("TABLE");
  command.add_option("--offset", options->offset, "The number of the first residue")
      ->type_name("N")
      ->capture_default_str();
  command.add_option("--method", options->method, "wt-marginals needs one pass, not one per site")
      ->check(CLI::IsMember({"masked-marginals", "wt-marginals"}))
      ->capture_default_str();
  command.add_option("--png", options->png, "Draw a heat map of the single substitutions")
      ->type_name("FILE");
  return [=] { return job->Run(RunScore, *options); };
}

Action DefineClassify(CLI::App& command) {
  auto job = FastaJobFlags(command, "A .tsv or .csv file (default: print the table)");
  auto options = std::make_shared<ClassifyOptions>();
  command.add_flag("--all-classes", options->all_classes,
                   "Not only the best of classes that exclude each other");
  return [=] { return job->Run(RunClassify, *options); };
}

Action DefineTokenize(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, kDefaultStructureModel);
  auto options = std::make_shared<TokenizeOptions>();
  command
      .add_option("STRUCTURES", options->structures,
                  "PDB or mmCIF files, gzipped or not, or folders")
      ->required();
  job->AddResumableOutput("A .tsv, .h5 or .npz file (default: print the table)");
  command.add_option("--chain", options->chains, "Such as A or H,L (default: every protein chain)")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--numbering", options->numbering, "author lets gaps in the numbers count")
      ->check(CLI::IsMember({"sequential", "author"}))
      ->capture_default_str();
  command.add_flag("--latents", options->latents, "Write the vectors behind the tokens instead");
  return [=] { return job->Run(RunTokenize, *options); };
}

Action DefineHealth(CLI::App& command) {
  auto remote = std::make_shared<RemoteOptions>();
  AddRemoteFlags(command, *remote, "The server to ask")->default_val(kDefaultAddress);
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const Connection connection, ConnectTo(*remote));
    PLUME_RETURN_IF_ERROR(CheckHealth(connection));
    std::cout << "ready\n";
    return absl::OkStatus();
  };
}

Action DefineModels(CLI::App& command) {
  auto remote = std::make_shared<RemoteOptions>();
  AddRemoteFlags(command, *remote, "The server to ask")->default_val(kDefaultAddress);
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const Connection connection, ConnectTo(*remote));
    PLUME_ASSIGN_OR_RETURN(const v1::ListModelsResponse listed, Client(connection).ListModels());
    std::cout << "name\tlayers\twidth\trevision\n";
    for (const v1::Model& model : listed.models()) {
      std::cout << absl::StreamFormat("%s\t%d\t%d\t%s\n", model.name(), model.layers(),
                                      model.width(), model.revision());
    }
    return absl::OkStatus();
  };
}

Action DefinePlume(CLI::App& app) {
  std::map<const CLI::App*, Action> actions;
  const auto add = [&](const char* name, Action (*define)(CLI::App&), const char* help) {
    CLI::App* command = app.add_subcommand(name, help);
    actions[command] = define(*command);
  };
  add("embed", DefineEmbed, "Compute embeddings or logits for a FASTA file");
  add("contacts", DefineContacts, "Predict contact maps for a FASTA file");
  add("fit-contacts", DefineFitContacts, "Fit a contact head to a model from known structures");
  add("score", DefineScore, "Score substitutions of the one protein in a FASTA file");
  add("classify", DefineClassify, "Apply a fine-tuned model's classifier to a FASTA file");
  add("tokenize", DefineTokenize, "Turn PDB and mmCIF files into ESM3 structure tokens");
  add("fit-labels", DefineFitLabels, "Fit a head that predicts the labels of a table of proteins");
  add("annotate", DefineAnnotate, "Predict labels for a FASTA file, with the residues behind them");
  add("evaluate", DefineEvaluate, "Measure a label head on a table");
  add("serve", DefineServe, "Serve models over gRPC");
  add("models", DefineModels, "List a running server's models");
  add("health", DefineHealth, "Succeed if a running server is ready");
  add("download", DefineDownload, "Put a model in the cache for offline use, and print its folder");
  app.require_subcommand(1);
  return [&app, actions] { return actions.at(app.get_subcommands().front())(); };
}

}  // namespace
}  // namespace plume

int main(int argc, char** argv) {
  return plume::RunProgram("plume", "Runs protein language models.", argc, argv,
                           plume::DefinePlume);
}

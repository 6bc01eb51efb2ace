// plume fit-contacts

#include <filesystem>
#include <iostream>

#include "client/cli/command.h"
#include "client/cli/engine_flags.h"
#include "client/formats/structure_file.h"
#include "core/base/status.h"
#include "core/tasks/contacts/fit_contacts.h"

namespace plume {
namespace {

// Each argument is a file or a folder, or FILE:CHAIN.
absl::StatusOr<std::vector<TrainingChain>> ReadTrainingChains(
    const std::vector<std::string>& arguments, const std::string& default_chain) {
  std::vector<TrainingChain> chains;
  for (const std::string& argument : arguments) {
    std::error_code error;
    const size_t colon =
        std::filesystem::exists(argument, error) ? std::string::npos : argument.rfind(':');
    const std::string name =
        colon == std::string::npos ? default_chain : argument.substr(colon + 1);
    PLUME_ASSIGN_OR_RETURN(const auto files, ListStructureFiles({argument.substr(0, colon)}));
    for (const std::string& file : files) {
      PLUME_ASSIGN_OR_RETURN(ProteinChain chain, ReadProteinChain(file, name));
      if (!chain.warning.empty()) std::cerr << file << ": warning: " << chain.warning << '\n';
      chains.push_back({absl::StrCat(file, ", chain '", chain.name, "'"), std::move(chain.sequence),
                        std::move(chain.backbone)});
    }
  }
  return chains;
}

Action DefineFitContacts(CLI::App& command) {
  struct Flags {
    std::vector<std::string> structures;
    std::string chain;
    ContactJob job;
    EngineOptions compute = {.models = {kDefaultModel}};
  };
  auto flags = std::make_shared<Flags>();
  command
      .add_option("STRUCTURES", flags->structures,
                  "About twenty PDB or mmCIF files, folders, or FILE:CHAIN")
      ->required();
  AddFittingFlags(command, flags->job.output, flags->compute);
  command.add_option("--chain", flags->chain,
                     "The chain of each file (default: its first protein chain)");
  command.add_option("--l1", flags->job.l1, "The penalty; a higher one uses fewer attention heads")
      ->check(CLI::Range(1e-3, 1e9).description(""))
      ->capture_default_str();
  command
      .add_option("--feature-mib", flags->job.feature_mib,
                  "Past this, pairs that do not touch are sampled")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->capture_default_str();
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(flags->job.chains, ReadTrainingChains(flags->structures, flags->chain));
    return FitHead(flags->compute, flags->job.output,
                   [&](Engine& engine, const LoadedModel& model) {
                     return FitContacts(engine, model, flags->job);
                   });
  };
}

const Command kFitContacts("fit-contacts", "Fit a contact head to a model from known structures",
                           DefineFitContacts);

}  // namespace
}  // namespace plume

#include "client/contact_commands.h"

#include "client/commands/contacts.h"
#include "client/formats/structure_file.h"
#include "client/job_flags.h"
#include "core/base/status.h"
#include "core/tasks/contacts/fit_contacts.h"
#include "server/commands.h"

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
      chains.push_back({absl::StrCat(file, ", chain '", chain.name, "'"), std::move(chain.sequence),
                        std::move(chain.backbone)});
    }
  }
  return chains;
}

}  // namespace

Action DefineContacts(CLI::App& command) {
  auto job = FastaJobFlags(
      command, "Maps as .h5 or .npz, or pairs as .tsv (default: print the strongest pairs)");
  job->AddHead("A folder from fit-contacts, in place of the model's own head");
  auto options = std::make_shared<ContactsOptions>();
  command.add_option("--top", options->top, "List this many pairs as TSV; L is the length")
      ->type_name("N|L|L/5");
  command
      .add_option("--min-separation", options->min_separation, "The least j - i of a listed pair")
      ->type_name("N")
      ->default_str("6");
  command.add_option("--png", options->png_folder, "Draw each map into this folder")
      ->type_name("DIR");
  CLI::Option* truth = command
                           .add_option("--truth", options->truth,
                                       "Measure the precision against this PDB or mmCIF file")
                           ->type_name("STRUCTURE");
  command.add_option("--chain", options->chain, "Its chain (default: the first protein chain)")
      ->needs(truth);
  return [=] { return job->Run(RunContacts, *options); };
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

}  // namespace plume

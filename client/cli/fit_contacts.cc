// plume fit-contacts

#include "client/cli/command.h"
#include "client/flags/fitting_flags.h"
#include "client/jobs/training_data.h"
#include "core/base/status.h"

namespace plume {
namespace {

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
  AddContactFlags(command, flags->job, flags->chain);
  return [=]() -> absl::Status {
    const Reporter& reporter = flags->compute.reporter;
    PLUME_ASSIGN_OR_RETURN(flags->job.chains,
                           ReadTrainingChains(flags->structures, flags->chain, reporter));
    return FitHead(flags->compute, flags->job.output,
                   [&](Engine& engine, const LoadedModel& model) {
                     return FitContacts(engine, model, flags->job, reporter);
                   });
  };
}

const Command kFitContacts("fit-contacts", "Fit a contact head to a model from known structures",
                           DefineFitContacts);

}  // namespace
}  // namespace plume

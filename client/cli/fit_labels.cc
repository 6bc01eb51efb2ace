// plume fit-labels

#include "client/cli/command.h"
#include "client/flags/fitting_flags.h"
#include "client/formats/label_table.h"
#include "client/jobs/training_data.h"
#include "core/base/status.h"

namespace plume {
namespace {

Action DefineFitLabels(CLI::App& command) {
  struct Flags {
    std::string table;
    LabelJob job;
    EngineOptions compute = {.models = {kDefaultModel}};
  };
  auto flags = std::make_shared<Flags>();
  command.add_option("TABLE", flags->table, kLabelTableHelp)->required();
  AddFittingFlags(command, flags->job.output, flags->compute);
  AddLabelFlags(command, flags->job);
  return [=]() -> absl::Status {
    const Reporter& reporter = flags->compute.reporter;
    PLUME_ASSIGN_OR_RETURN(flags->job.rows, ReadTrainingRows(flags->table, reporter));
    PLUME_ASSIGN_OR_RETURN(const LabelData data,
                           PrepareLabels(flags->job, flags->compute.limits, reporter));
    return FitHead(flags->compute, flags->job.output,
                   [&](Engine& engine, const LoadedModel& model) {
                     return FitLabels(engine, model, flags->job, data, reporter);
                   });
  };
}

const Command kFitLabels("fit-labels", "Fit a head that predicts the labels of a table of proteins",
                         DefineFitLabels);

}  // namespace
}  // namespace plume

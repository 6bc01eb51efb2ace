// ScoreProteins.

#include "core/tasks/likelihood/likelihood.h"

#include "server/handlers/handler.h"
#include "server/handlers/results.h"

namespace plume {
namespace {

absl::Status Score(Engine& engine, const v1::ScoreProteinsRequest& request, Call& call) {
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model,
                         engine.models().Find(request.model(), ModelInput::kSequences));
  PLUME_ASSIGN_OR_RETURN(const auto sequences, SequencesOf(request, engine));
  call.Describe(*model);
  const auto deliver = [&](const absl::StatusOr<Likelihood>& result) {
    if (!result.ok()) return call.Send(result.status());
    const std::vector<float>& values = result->log_probabilities;
    v1::Result message = Describe(result->protein, model->info);
    AddTensor(message, "log_probabilities", v1::DATA_TYPE_FLOAT32, {values.size()}, values);
    return call.Send(std::move(message));
  };
  return ScoreProteins(engine, *model, sequences, deliver, call.still_waiting());
}

const Handler kScore(Score);

}  // namespace
}  // namespace plume

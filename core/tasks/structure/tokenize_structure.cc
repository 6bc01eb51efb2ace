#include "core/tasks/structure/tokenize_structure.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/status.h"

namespace plume {
namespace {

struct StructureModel final : HostModel {
  StructureModel(StructureWeights weights, ThreadPool& pool) : encoder(std::move(weights), pool) {}

  ModelInfo info() const override {
    return {.family = "esm3-structure-encoder",
            .layers = encoder.layers(),
            .width = encoder.latent_width(),
            .heads = encoder.heads(),
            .window_residues = 0};
  }

  absl::Status WarmUp(ThreadPool& pool) const override {
    std::vector<float> line(2 * StructureEncoder::kNeighbours * kBackboneValues);
    std::iota(line.begin(), line.end(), 0.0F);
    const auto at_once = [&](size_t /*rows*/, absl::FunctionRef<void(ThreadPool&)> piece) {
      piece(pool);
      return absl::OkStatus();
    };
    return encoder.Tokenize({line}, at_once).status();
  }

  StructureEncoder encoder;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HostModel>> LoadStructureModel(const WeightFiles& files,
                                                              ThreadPool& pool) {
  PLUME_ASSIGN_OR_RETURN(StructureWeights weights, LoadStructureWeights(files, pool));
  return std::make_unique<StructureModel>(std::move(weights), pool);
}

absl::Status TokenizeStructures(
    Engine& engine, const LoadedModel& model, std::span<const Backbone> backbones,
    absl::FunctionRef<absl::Status(absl::StatusOr<StructureTokens>)> deliver,
    StillWaiting still_waiting) {
  size_t residues = 0;
  for (const Backbone& backbone : backbones) residues += backbone.residues();
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(backbones.size(), residues));
  PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket,
                         engine.Admit(residues * StructureEncoder::kNeighbours));
  const auto in_turn = [&](size_t rows, absl::FunctionRef<void(ThreadPool&)> piece) {
    PLUME_RETURN_IF_ERROR(still_waiting());
    engine.RunOnHost(rows, piece);
    return absl::OkStatus();
  };
  const StructureEncoder& encoder = dynamic_cast<const StructureModel&>(*model.host_model).encoder;
  const ProteinLimits& limits = engine.options().limits;
  const size_t longest =
      std::min(limits.max_residues,
               (limits.max_result_mib << 20U) / (encoder.latent_width() * sizeof(float)));
  for (const Backbone& backbone : backbones) {
    absl::StatusOr<StructureTokens> result =
        backbone.residues() <= longest
            ? encoder.Tokenize(backbone, in_turn)
            : Concerning({"max_residues", "max_result_mib"},
                         InvalidArgument(backbone.residues(), " residues are over the limit of ",
                                         longest));
    PLUME_RETURN_IF_ERROR(still_waiting());
    PLUME_RETURN_IF_ERROR(deliver(std::move(result)));
  }
  return absl::OkStatus();
}

}  // namespace plume

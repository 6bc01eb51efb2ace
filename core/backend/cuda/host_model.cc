#include "core/backend/cuda/host_model.h"

namespace plume {
namespace {

struct Describer {
  cuda::HostNorm operator()(const StoredNorm& norm) const {
    return {norm.gamma, norm.beta, norm.epsilon};
  }

  cuda::HostLinear operator()(const StoredLinear& layer) const {
    const auto read = [&layer, &status = read_status](const cuda::HostLinear::UseRows& use) {
      status = layer.Read([&](std::span<const ConstMatrixView> parts) {
        for (const ConstMatrixView& part : parts) use({part.data, part.rows * part.columns});
      });
      return status.ok();
    };
    return {layer.bias, layer.files->tensors.at(layer.parts[0]).shape[1], read};
  }

  absl::Status& read_status;
};

}  // namespace

cuda::HostModel AsHostModel(const Transformer& model, absl::Status& read_status) {
  const Describer describe = {read_status};
  const ModelInfo& info = model.info;
  return {PackLayers<TransformerOf<cuda::HostLinear, cuda::HostNorm>>(model, describe, describe),
          static_cast<int>(info.width),
          static_cast<int>(info.heads),
          static_cast<int>(info.window_residues + 2),
          model.token_dropout,
          model.token_embedding,
          model.position_embedding,
          model.rotary_frequencies,
          info.contacts.ok() ? model.contact_head.weights : std::span<const float>(),
          model.contact_head.bias};
}

}  // namespace plume

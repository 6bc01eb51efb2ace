#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "core/backend/cuda/plugin/interface.h"

namespace plume::cuda {

// One model on GPU 0, through the plug-in that PLUME_CUDA_PLUGIN names and nothing else of Plume.
// Any failure ends the program.
class BarePlugin {
 public:
  using Bytes = std::map<Part, std::vector<std::byte>>;

  static constexpr int kStreams = 2;

  BarePlugin(const HostModel& model, size_t batch_tokens);

  std::vector<Bytes> Run(int stream, std::span<const EncoderInput> inputs) const;

 private:
  std::unique_ptr<Gpu> gpu_;
  std::unique_ptr<Weights> weights_;
};

}  // namespace plume::cuda

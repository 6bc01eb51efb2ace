#include "tests/cuda/bare_plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace plume::cuda {
namespace {

void Require(const Outcome& outcome) {
  if (outcome.code == Outcome::kOk) return;
  std::cerr << outcome.message << '\n';
  std::quick_exit(1);
}

}  // namespace

BarePlugin::BarePlugin(const HostModel& model, size_t batch_tokens) {
  void* const library = dlopen(std::getenv("PLUME_CUDA_PLUGIN"), RTLD_NOW);
  const void* const plugin = library != nullptr ? dlsym(library, "plume_cuda_plugin") : nullptr;
  if (plugin == nullptr) Require({Outcome::kFailed, dlerror()});
  Require(static_cast<const Plugin*>(plugin)->open({0, kStreams, batch_tokens}, gpu_));
  Require(gpu_->Load(model, weights_));
}

std::vector<BarePlugin::Bytes> BarePlugin::Run(int stream,
                                               std::span<const EncoderInput> inputs) const {
  std::vector<Bytes> results(inputs.size());
  const auto place = [&](size_t input, Part part, size_t rows, size_t columns) -> void* {
    const size_t each = part == Part::kSums       ? sizeof(double)
                        : part == Part::kTopPairs ? sizeof(Contact)
                                                  : sizeof(float);
    const size_t size = rows * columns * each;
    std::vector<std::byte>& bytes = results[input][part];
    if (part == Part::kLayer) bytes.reserve(size * inputs[input].layers.size());
    bytes.resize(bytes.size() + size);
    return &bytes[bytes.size() - size];
  };
  std::vector<const EncoderInput*> batch(inputs.size());
  std::ranges::transform(inputs, batch.begin(), [](const auto& input) { return &input; });
  std::ranges::for_each(gpu_->Run(stream, *weights_, {batch, place, [] { return false; }}),
                        Require);
  return results;
}

}  // namespace plume::cuda

#include "core/backend/cuda/cuda_backend.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/backend/cuda/driver.h"
#include "core/backend/cuda/host_model.h"
#include "core/base/status.h"
#include "core/base/task_thread.h"

namespace plume {
namespace {

// While one stream's batch is packed or unpacked, the other's keeps the GPU busy.
constexpr size_t kStreamsPerGpu = 2;
constexpr size_t kBatchTokens = 32768;

absl::StatusOr<const cuda::Plugin*> LoadPlugin() {
  const auto unusable = [](std::string_view why) {
    return absl::FailedPreconditionError(absl::StrCat(
        why, "; build it with deploy/cuda/build.sh, or set PLUME_CUDA_PLUGIN to its file"));
  };
  const char* const file = std::getenv("PLUME_CUDA_PLUGIN");
  void* const library =
      dlopen(file != nullptr && *file != '\0' ? file : "libplume_cuda.so", RTLD_NOW);
  if (library == nullptr)
    return unusable(absl::StrCat("cannot load the CUDA plug-in: ", dlerror()));
  const auto* plugin = static_cast<const cuda::Plugin*>(dlsym(library, "plume_cuda_plugin"));
  if (plugin == nullptr || plugin->interface_version != cuda::kInterfaceVersion) {
    return unusable("the CUDA plug-in is not of this version of Plume");
  }
  return plugin;
}

absl::Status ToStatus(const cuda::Outcome& outcome, const GpuCard& card) {
  if (outcome.code == cuda::Outcome::kOk) return absl::OkStatus();
  const auto error = [&](absl::StatusCode code, const char* what, const char* remedy) {
    return absl::Status(code, absl::StrCat(card.Place(), what, outcome.message, remedy));
  };
  using absl::StatusCode;
  switch (outcome.code) {
    case cuda::Outcome::kCancelled:
      return absl::CancelledError(outcome.message);
    case cuda::Outcome::kUnsupported:
      return Concerning({"device"}, error(StatusCode::kFailedPrecondition, ": ", "; choose cpu"));
    case cuda::Outcome::kNoMemory:
      return Concerning(
          {"model", "device"},
          error(StatusCode::kFailedPrecondition, " has too little memory: ",
                "; stop what else uses it, or choose a smaller model or another device"));
    case cuda::Outcome::kTooLong:
      return Concerning({"long", "batch_tokens"},
                        error(StatusCode::kInvalidArgument, " cannot hold this protein: ",
                              "; compute it in windows, ask for less, or allow larger batches"));
    case cuda::Outcome::kLost:
      return error(StatusCode::kUnavailable, " has stopped working: ", "; start Plume again");
    default:
      return error(StatusCode::kAborted, " failed: ", "");
  }
}

void* Place(EncoderOutput& output, cuda::Part part, size_t rows, size_t columns) {
  const auto sized = [&](auto& matrix) -> void* {
    matrix.resize(rows, columns);
    return matrix.data();
  };
  switch (part) {
    case cuda::Part::kLayer:
      return sized(output.layers.emplace_back());
    case cuda::Part::kSums:
      return sized(output.sums);
    case cuda::Part::kLogits:
      return sized(output.logits);
    case cuda::Part::kContacts:
      return sized(output.contacts);
    case cuda::Part::kClasses:
      return sized(output.classes);
    case cuda::Part::kFeatures:
      return sized(output.features);
    case cuda::Part::kTopPairs:
      output.top_pairs.resize(rows);
      return output.top_pairs.data();
  }
  return nullptr;
}

absl::StatusOr<EncoderOutput> Complete(EncoderOutput output) {
  if (!output.IsFinite()) {
    return Concerning(
        {"device"}, absl::InternalError("the result is not finite: a value overflowed float16, or "
                                        "the weights contain NaN; choose cpu"));
  }
  std::ranges::sort(output.top_pairs, IsStronger);
  return output;
}

struct CudaEncoder final : Encoder {
  std::vector<std::unique_ptr<cuda::Weights>> on_gpu;
};

class CudaBackend final : public Backend {
 public:
  CudaBackend(CudaOptions options, std::vector<GpuCard> cards,
              std::vector<std::unique_ptr<cuda::Gpu>> gpus)
      : options_(std::move(options)),
        cards_(std::move(cards)),
        gpus_(std::move(gpus)),
        workers_(kStreamsPerGpu * gpus_.size()) {}

  Capacity capacity() const override { return {workers_.size(), 1, options_.batch_tokens}; }

  std::string instruction_set() const override {
    return absl::StrCat("sm_", cards_[0].capability, ", ", cards_[0].name);
  }

  absl::StatusOr<std::unique_ptr<Encoder>> Load(const Transformer& model) override {
    absl::Status read;
    const cuda::HostModel host_model = AsHostModel(model, read);
    auto encoder = std::make_unique<CudaEncoder>();
    for (size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
      const cuda::Outcome outcome = gpus_[gpu]->Load(host_model, encoder->on_gpu.emplace_back());
      PLUME_RETURN_IF_ERROR(read);
      PLUME_RETURN_IF_ERROR(ToStatus(outcome, cards_[gpu]));
    }
    return encoder;
  }

  // The first workers are on different GPUs, so that a light load spreads over them.
  void Submit(size_t worker, Batch batch) override {
    workers_[worker].Start([this, worker, batch = std::move(batch)] {
      batch.done(Compute(worker % gpus_.size(), worker / gpus_.size(), batch));
    });
  }

 private:
  EncoderResults Compute(size_t gpu, size_t stream, const Batch& batch) {
    std::vector<EncoderOutput> outputs(batch.inputs.size());
    const auto place = [&](size_t input, cuda::Part part, size_t rows, size_t columns) {
      return Place(outputs[input], part, rows, columns);
    };
    const cuda::Weights& weights = *static_cast<const CudaEncoder*>(batch.encoder)->on_gpu[gpu];
    const std::vector<cuda::Outcome> outcomes =
        gpus_[gpu]->Run(stream, weights, {batch.inputs, place, batch.abandoned});

    EncoderResults results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const absl::Status status = ToStatus(outcomes[i], cards_[gpu]);
      if (absl::IsUnavailable(status)) std::call_once(lost_, options_.on_lost, status);
      results.push_back(status.ok() ? Complete(std::move(outputs[i])) : status);
    }
    return results;
  }

  const CudaOptions options_;
  const std::vector<GpuCard> cards_;
  const std::vector<std::unique_ptr<cuda::Gpu>> gpus_;
  std::once_flag lost_;
  std::vector<TaskThread> workers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateCudaBackend(const CudaOptions& options) {
  PLUME_ASSIGN_OR_RETURN(const UsableGpus usable, FindGpus(options.ordinals));
  PLUME_ASSIGN_OR_RETURN(const cuda::Plugin* plugin, LoadPlugin());
  PLUME_RETURN_IF_ERROR(usable.CheckDriverFor(plugin->cuda_version));
  CudaOptions sized = options;
  if (sized.batch_tokens == 0) sized.batch_tokens = kBatchTokens;
  std::vector<std::unique_ptr<cuda::Gpu>> gpus;
  for (const GpuCard& card : usable.cards) {
    PLUME_RETURN_IF_ERROR(ToStatus(
        plugin->open({card.ordinal, kStreamsPerGpu, sized.batch_tokens}, gpus.emplace_back()),
        card));
  }
  return std::make_unique<CudaBackend>(std::move(sized), usable.cards, std::move(gpus));
}

}  // namespace plume

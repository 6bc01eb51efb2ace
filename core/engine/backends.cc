#include "core/engine/backends.h"

#include <utility>

#include "core/backend/cuda/cuda_backend.h"
#include "core/backend/cuda/driver.h"
#include "core/backend/self_check.h"
#include "core/base/status.h"

namespace plume {
namespace {

// Null if the CPU is to compute.
absl::StatusOr<std::unique_ptr<Backend>> StartGpu(const EngineOptions& options) {
  const Device::Kind kind = options.device.kind;
  const bool needs_gpu = options.precision == Precision::kFloat16;
  const bool needs_cpu = options.precision.has_value() && !needs_gpu;
  const bool on_cpu = kind == Device::Kind::kCpu || kind == Device::Kind::kNotChosen;
  if ((needs_gpu && on_cpu) || (needs_cpu && kind == Device::Kind::kCuda)) {
    return Concerning({"precision", "device"},
                      InvalidArgument("a GPU computes in float16, and the CPU in float32 or int8"));
  }
  if (kind == Device::Kind::kNotChosen) {
    if (const absl::StatusOr<UsableGpus> usable = FindGpus({}); usable.ok()) {
      options.reporter.say(absl::StrCat("Computing on the CPU. To use ", usable->cards[0].Place(),
                                        ", set the device to cuda."));
    }
  }
  if (on_cpu || needs_cpu) return nullptr;

  absl::StatusOr<std::unique_ptr<Backend>> gpu =
      CreateCudaBackend({options.device.ordinals, options.batch_tokens, options.on_device_lost});
  if (kind == Device::Kind::kCuda || needs_gpu) return gpu;
  options.reporter.say(gpu.ok() ? "Computing on the GPU (" + (*gpu)->instruction_set() + ")"
                                : absl::StrCat("Computing on the CPU: ", gpu.status().message()));
  return std::move(gpu).value_or(nullptr);
}

}  // namespace

absl::StatusOr<Backends> Backends::Start(const EngineOptions& options) {
  PLUME_ASSIGN_OR_RETURN(std::unique_ptr<Backend> gpu, StartGpu(options));
  const bool int8 = options.precision == Precision::kInt8;
  const Precision on_cpu = int8 ? Precision::kInt8 : Precision::kFloat32;
  PLUME_ASSIGN_OR_RETURN(
      auto cpu, CpuBackend::Create({options.threads, options.workers, options.instruction_set,
                                    on_cpu, options.batch_tokens}));
  const Precision precision = gpu != nullptr ? Precision::kFloat16 : on_cpu;
  return Backends{std::move(cpu), std::move(gpu), precision};
}

absl::StatusOr<std::unique_ptr<Encoder>> Backends::Load(const Transformer& model) const {
  if (gpu != nullptr) PLUME_RETURN_IF_ERROR(SelfCheck(*gpu, *cpu, model));
  return for_encoders().Load(model);
}

}  // namespace plume

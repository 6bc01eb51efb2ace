#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/backend/backend.h"
#include "core/backend/cpu/cpu_backend.h"
#include "core/engine/options.h"

namespace plume {

// The CPU, which always does the work that is not an encoder's, and the GPUs if they were chosen.
struct Backends {
  static absl::StatusOr<Backends> Start(const EngineOptions& options);

  Backend& for_encoders() const { return gpu != nullptr ? *gpu : *cpu; }

  // A GPU must first agree with the CPU.
  absl::StatusOr<std::unique_ptr<Encoder>> Load(const Transformer& model) const;

  std::unique_ptr<CpuBackend> cpu;
  std::unique_ptr<Backend> gpu;
  Precision precision = Precision::kFloat32;  // The encoders'.
};

}  // namespace plume

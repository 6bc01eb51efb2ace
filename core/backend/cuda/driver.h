// What NVIDIA's driver says about this machine. Asking it needs neither CUDA nor the plug-in.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

struct GpuCard {
  std::string Place() const;  // As in "cuda:0 (NVIDIA L4)"

  int ordinal = 0;
  std::string name;
  int capability = 0;  // 86 for 8.6
};

struct UsableGpus {
  // Fails with what to do, unless the driver runs programs that were built for this version.
  absl::Status CheckDriverFor(int built_for) const;

  int cuda_version = 0;  // The driver's, as in 12040
  std::vector<GpuCard> cards;
};

// Those GPUs, or with no ordinals the first that is new enough. An error says what to do.
absl::StatusOr<UsableGpus> FindGpus(std::span<const int> ordinals);

}  // namespace plume

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/inference/scheduler.h"
#include "core/tasks/variants/variants.h"

namespace plume {

// Whether a site is masked before the model says what belongs there.
enum class ScoringMethod : uint8_t { kMaskedMarginals, kWildTypeMarginals };

struct ScoringWatcher {
  absl::FunctionRef<absl::Status(size_t sites_done, size_t sites)> progress;
  absl::FunctionRef<absl::Status()> still_waiting;
};

// For each variant, the sum over its substitutions of ln p(new) - ln p(wild type), or its error.
// Only the sites that occur are computed, each in a window centred on it if the protein is long.
absl::StatusOr<std::vector<absl::StatusOr<float>>> ScoreVariants(
    std::span<const Token> wild_type, std::span<const absl::StatusOr<Variant>> variants,
    ScoringMethod method, Encoder& encoder, Scheduler& scheduler, const ScoringWatcher& watcher);

}  // namespace plume

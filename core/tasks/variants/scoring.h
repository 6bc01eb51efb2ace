#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/engine.h"
#include "core/sequences/protein.h"

namespace plume {

// Whether a site is masked before the model says what belongs there.
enum class ScoringMethod : uint8_t { kMaskedMarginals, kWildTypeMarginals };

struct VariantQuery {
  std::span<const std::string_view> variants;  // Empty for every substitution.
  int64_t offset = 1;                          // The number of the first residue.
  ScoringMethod method = ScoringMethod::kMaskedMarginals;
};

struct ScoredVariant {
  std::string variant;
  absl::StatusOr<float> score;  // The sum over its substitutions of ln p(new) - ln p(wild type).
};

// Admits the call. Only the sites that occur are computed, each in a window centred on it if the
// protein is long.
absl::StatusOr<std::vector<ScoredVariant>> ScoreVariants(
    Engine& engine, const LoadedModel& model, std::span<const Token> wild_type,
    const VariantQuery& query, absl::FunctionRef<void(size_t sites_done, size_t sites)> progress,
    StillWaiting still_waiting);

}  // namespace plume

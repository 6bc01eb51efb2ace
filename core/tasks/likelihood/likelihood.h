// How probable the language model finds each residue of a protein, given all the others.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/engine.h"
#include "core/sequences/protein.h"

namespace plume {

struct Likelihood {
  Protein protein;
  // ln p of each residue with it alone masked. Their sum is the pseudo-log-likelihood.
  std::vector<float> log_probabilities;
};

// Admits the call, and delivers a result or an error for each sequence, in order. Each residue
// takes a pass, in a window centred on it if the protein is long.
absl::Status ScoreProteins(Engine& engine, const LoadedModel& model,
                           std::span<const std::string_view> sequences,
                           absl::FunctionRef<absl::Status(absl::StatusOr<Likelihood>)> deliver,
                           StillWaiting still_waiting);

}  // namespace plume

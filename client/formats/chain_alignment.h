#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/structure_file.h"

namespace plume {

// The chain's backbone with a row for each residue of `query`, and NaN where the chain has none.
// Fails unless they are the same protein: at least half of the shorter one must align, with at
// least 90% of those residues identical.
absl::StatusOr<std::vector<float>> BackboneAlong(std::string_view query, const ProteinChain& chain);

}  // namespace plume

#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

// x, y and z of N, CA and C, in angstroms.
inline constexpr size_t kBackboneValues = 9;

// One chain. A residue with a coordinate that is NaN, infinite or at least 1e6 has no frame.
struct Backbone {
  std::span<const float> coordinates;        // [residues, 3, 3]
  std::span<const int64_t> residue_numbers;  // [residues], or empty for consecutive ones

  size_t residues() const { return coordinates.size() / kBackboneValues; }
};

// A residue's own axes: a local point u lies at rotation * u + origin.
struct Frame {
  Eigen::Matrix3f rotation;
  Eigen::Vector3d origin;  // Its CA.
  size_t residue;          // Its index in the backbone.
  int64_t number;
};

// Of the residues that have one, in order. Fails if the sizes do not fit or the atoms are absurdly
// far apart.
absl::StatusOr<std::vector<Frame>> BuildFrames(const Backbone& backbone);

}  // namespace plume

#pragma once

#include <Eigen/Core>
#include <span>

#include "core/base/matrix_view.h"
#include "core/tasks/structure/frames.h"

namespace plume {

// Attention among the residues of one neighbourhood, whose heads hold 3-vectors in each residue's
// own frame. The result does not change when all frames move together.
struct GeometricAttention {
  // A slot's projection is [5, heads, 3]: the direction's query and key, the value, and the
  // distance's query and key.
  static constexpr size_t kGroups = 5;

  struct Slot {
    const Frame* frame;
    const float* projection;
  };

  // Per head, after softplus.
  Eigen::ArrayXf direction_weights;
  Eigen::ArrayXf distance_weights;

  size_t heads() const { return direction_weights.size(); }

  // Writes [heads, 3] for each of the first `out.rows` slots.
  void Apply(std::span<const Slot> slots, MatrixView out) const;
};

}  // namespace plume

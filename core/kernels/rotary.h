#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/base/matrix_view.h"

namespace plume {

// Rotary position embedding, which pairs channel i of a head with channel i + width / 2.
class Rotary {
 public:
  // One frequency per pair of channels, in radians per position.
  explicit Rotary(std::span<const float> frequencies);

  // Prepares positions below `count`. Not thread-safe, unlike Apply.
  void Reserve(size_t count);

  // Turns row p of one head's [tokens, head width] matrix by the angles of position p.
  void Apply(ConstMatrixView head, MatrixView out) const;

 private:
  std::vector<float> frequencies_;
  std::vector<float> turns_;  // Per position, the cosines and then the sines.
};

}  // namespace plume

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/base/matrix_view.h"

namespace plume {

// Rotary position embedding, which pairs channel i of a head with channel i + width / 2.
class Rotary {
 public:
  // One frequency per pair of channels, in radians per position. With none, Apply only copies.
  explicit Rotary(std::span<const float> frequencies);

  // Prepares positions below `count`. Not thread-safe, unlike Apply.
  void Reserve(size_t count);

  // Turns row p of one head's [tokens, head width] matrix by the angles of position first + p.
  // `out` must not overlap `head`.
  void Apply(ConstMatrixView head, size_t first, MatrixView out) const;

 private:
  std::vector<float> frequencies_;
  std::vector<float> turns_;  // Per position, the cosines and then the sines.
};

}  // namespace plume

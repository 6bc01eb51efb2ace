#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "core/tasks/structure/frames.h"

namespace plume {

// Finds the frames whose origins are nearest to one of them, looking only in nearby cells of a
// grid.
class NeighbourGrid {
 public:
  // `frames` must be as BuildFrames gives them, and outlive the grid.
  explicit NeighbourGrid(std::span<const Frame> frames);

  // `centre` itself, then others by distance, the earlier first in a tie. `count` is at most the
  // number of frames. Thread-safe.
  std::vector<size_t> Nearest(size_t centre, size_t count) const;

 private:
  using Cell = std::array<int, 3>;

  Cell CellOf(size_t frame) const;

  // Those in the cube that reaches this many cells from the centre's.
  std::vector<size_t> Around(size_t centre, int reach) const;

  std::span<const Frame> frames_;
  std::map<Cell, std::vector<size_t>> cells_;
};

}  // namespace plume

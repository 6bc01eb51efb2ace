#include "core/tasks/structure/neighbours.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace plume {

// In angstroms. A residue of a folded protein has about 16 others within this distance.
constexpr double kCellSize = 10;

NeighbourGrid::NeighbourGrid(std::span<const Frame> frames) : frames_(frames) {
  for (size_t frame = 0; frame < frames.size(); ++frame) cells_[CellOf(frame)].push_back(frame);
}

NeighbourGrid::Cell NeighbourGrid::CellOf(size_t frame) const {
  const Eigen::Array3i cell =
      ((frames_[frame].origin - frames_[0].origin) / kCellSize).array().floor().cast<int>();
  return {cell.x(), cell.y(), cell.z()};
}

std::vector<size_t> NeighbourGrid::Around(size_t centre, int reach) const {
  const auto [x, y, z] = CellOf(centre);
  std::vector<size_t> found;
  for (int i = x - reach; i <= x + reach; ++i) {
    for (int j = y - reach; j <= y + reach; ++j) {
      const auto end = cells_.upper_bound({i, j, z + reach});
      for (auto cell = cells_.lower_bound({i, j, z - reach}); cell != end; ++cell) {
        found.insert(found.end(), cell->second.begin(), cell->second.end());
      }
    }
  }
  return found;
}

std::vector<size_t> NeighbourGrid::Nearest(size_t centre, size_t count) const {
  const auto distance = [&](size_t frame) {
    return (frames_[frame].origin - frames_[centre].origin).squaredNorm();
  };
  const auto keep_nearest = [&](std::vector<size_t>& found) {
    std::ranges::partial_sort(
        found, found.begin() + static_cast<ptrdiff_t>(count), {},
        [&](size_t frame) { return std::tuple(frame != centre, distance(frame), frame); });
    found.resize(count);
  };
  for (int reach = 1; std::pow(2 * reach + 1, 2) < frames_.size(); reach *= 2) {
    std::vector<size_t> found = Around(centre, reach);
    if (found.size() < count) continue;
    keep_nearest(found);
    // Whatever is outside the cube is at least this far away.
    if (distance(found.back()) < std::pow(reach * kCellSize, 2)) return found;
  }
  // The cube has grown to more columns of cells than there are frames.
  std::vector<size_t> all(frames_.size());
  std::iota(all.begin(), all.end(), 0);
  keep_nearest(all);
  return all;
}

}  // namespace plume

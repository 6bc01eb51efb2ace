#include "core/sequences/windows.h"

#include <algorithm>

namespace plume {

Windows::Windows(size_t residues, size_t width) : width_(std::min(residues, width)) {
  for (size_t start = 0; start + width_ < residues; start += (width_ + 1) / 2) {
    starts_.push_back(start);
  }
  starts_.push_back(residues - width_);
}

float Windows::Taper(size_t window, size_t position) const {
  const size_t offset = position - start(window);
  return static_cast<float>(std::min(offset + 1, width_ - offset));
}

std::pair<size_t, size_t> Windows::Holding(size_t position) const {
  const auto first = std::ranges::partition_point(
      starts_, [&](size_t start) { return start + width_ <= position; });
  return {first - starts_.begin(), std::ranges::upper_bound(starts_, position) - starts_.begin()};
}

size_t Windows::Reach(size_t position) const {
  return start(Holding(position).second - 1) + width_;
}

std::vector<float> Windows::ResidueShares(size_t window) const {
  std::vector<float> shares(width_, 1);
  if (count() == 1) return shares;
  for (size_t position = start(window); position < start(window) + width_; ++position) {
    float total = 0;
    const auto [first, last] = Holding(position);
    for (size_t other = first; other < last; ++other) total += Taper(other, position);
    shares[position - start(window)] = Taper(window, position) / total;
  }
  return shares;
}

std::vector<float> Windows::PairShares(size_t window, size_t position) const {
  const auto weight = [&](size_t of, size_t later) {
    return Taper(of, position) * Taper(of, later);
  };
  const size_t end = start(window) + width_;
  std::vector<float> shares(end - position);
  const auto [first, last] = Holding(position);
  for (size_t other = first; other < last; ++other) {
    for (size_t later = position; later < std::min(end, start(other) + width_); ++later) {
      shares[later - position] += weight(other, later);
    }
  }
  for (size_t later = position; later < end; ++later) {
    shares[later - position] = weight(window, later) / shares[later - position];
  }
  return shares;
}

}  // namespace plume

#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace plume {

// The most residues that ESM-2 saw at once in training.
inline constexpr size_t kWindowResidues = 1022;

// Of the `width` residues around `site`, as far as the protein's ends allow.
inline size_t CentredWindowStart(size_t site, size_t width, size_t residues) {
  return std::min(site - std::min(site, width / 2), residues - width);
}

// Equal windows that cover a protein. Each starts half a window after the last, and the final one
// is flush with the end. Positions count residues from 0.
class Windows {
 public:
  // A protein of up to `width` residues is a single window.
  Windows(size_t residues, size_t width);

  size_t residues() const { return start(count() - 1) + width_; }
  size_t width() const { return width_; }
  size_t count() const { return starts_.size(); }
  size_t start(size_t window) const { return starts_[window]; }

  // The window's share of each of its residues, [width]. Over all windows a residue's add up to 1.
  std::vector<float> ResidueShares(size_t window) const;

  // The same for the pairs of `position` with each later residue of the window, and with itself.
  std::vector<float> PairShares(size_t window, size_t position) const;

  // The end of the last window that holds `position`. Pairs that reach further are in no window.
  size_t Reach(size_t position) const;

 private:
  // 1 at the window's two ends, where a residue sees least context, and rising to its middle.
  float Taper(size_t window, size_t position) const;

  // The windows [first, last) that hold `position`.
  std::pair<size_t, size_t> Holding(size_t position) const;

  size_t width_;
  std::vector<size_t> starts_;
};

}  // namespace plume

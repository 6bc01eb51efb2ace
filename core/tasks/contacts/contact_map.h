#pragma once

#include <cstddef>
#include <vector>

#include "core/backend/pairs.h"
#include "core/base/matrix.h"
#include "core/sequences/windows.h"

namespace plume {

// A protein's contact probabilities, blended from its windows. Only pairs that share a window are
// stored, so memory grows linearly with the length of a windowed protein.
class ContactMap {
 public:
  explicit ContactMap(Windows windows);

  // `probabilities` is that window's symmetric [width, width] map.
  void AddWindow(size_t window, const Matrix& probabilities);

  // [residues, residues], with NaN for pairs that no window holds.
  Matrix Dense() const;

  // Up to `count` pairs with j - i >= min_separation, most probable first and by position in a tie.
  std::vector<Contact> Strongest(size_t count, size_t min_separation) const;

 private:
  Windows windows_;
  Matrix band_;  // Pair (i, j) is at (i, j - i).
};

}  // namespace plume

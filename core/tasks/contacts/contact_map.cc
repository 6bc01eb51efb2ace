#include "core/tasks/contacts/contact_map.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace plume {

ContactMap::ContactMap(Windows windows)
    : windows_(std::move(windows)), band_(Matrix::Zero(windows_.residues(), windows_.width())) {}

void ContactMap::AddWindow(size_t window, const Matrix& probabilities) {
  for (size_t offset = 0; offset < windows_.width(); ++offset) {
    const size_t i = windows_.start(window) + offset;
    const std::vector<float> shares = windows_.PairShares(window, i);
    for (size_t distance = 0; distance < shares.size(); ++distance) {
      // Shares that were rounded up could carry a certain contact past 1.
      band_(i, distance) = std::min(
          1.0F, band_(i, distance) + shares[distance] * probabilities(offset, offset + distance));
    }
  }
}

Matrix ContactMap::Dense() const {
  const size_t residues = windows_.residues();
  Matrix dense = Matrix::Constant(residues, residues, std::numeric_limits<float>::quiet_NaN());
  for (size_t i = 0; i < residues; ++i) {
    const size_t pairs = windows_.Reach(i) - i;
    dense.row(i).segment(i, pairs) = band_.row(i).head(pairs);
    dense.col(i).segment(i, pairs) = band_.row(i).head(pairs).transpose();
  }
  return dense;
}

std::vector<Contact> ContactMap::Strongest(size_t count, size_t min_separation) const {
  const auto row = [&](size_t i) { return std::span(&band_(i, 0), windows_.Reach(i) - i); };
  return StrongestPairs(windows_.residues(), row, {count, min_separation});
}

}  // namespace plume

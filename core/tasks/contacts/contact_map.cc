#include "core/tasks/contacts/contact_map.h"

#include <algorithm>
#include <limits>
#include <tuple>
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
  const auto stronger = [](const Contact& a, const Contact& b) {
    return std::tie(b.probability, a.i, a.j) < std::tie(a.probability, b.i, b.j);
  };
  std::vector<Contact> kept;  // A heap with the weakest on top.
  if (count == 0) return kept;
  for (size_t i = 0; i < windows_.residues(); ++i) {
    const size_t pairs = windows_.Reach(i) - i;
    for (size_t distance = min_separation; distance < pairs; ++distance) {
      const Contact contact = {static_cast<int32_t>(i), static_cast<int32_t>(i + distance),
                               band_(i, distance)};
      if (kept.size() == count) {
        if (!stronger(contact, kept.front())) continue;
        std::ranges::pop_heap(kept, stronger);
        kept.pop_back();
      }
      kept.push_back(contact);
      std::ranges::push_heap(kept, stronger);
    }
  }
  std::ranges::sort_heap(kept, stronger);
  return kept;
}

}  // namespace plume

#include "core/backend/pairs.h"

#include <algorithm>
#include <tuple>

namespace plume {

bool IsStronger(const Contact& a, const Contact& b) {
  return std::tie(b.probability, a.i, a.j) < std::tie(a.probability, b.i, b.j);
}

std::vector<Contact> StrongestPairs(size_t residues,
                                    absl::FunctionRef<std::span<const float>(size_t i)> row,
                                    PairChoice choice) {
  std::vector<Contact> kept;  // A heap with the weakest on top.
  if (choice.count == 0) return kept;
  for (size_t i = 0; i < residues; ++i) {
    const std::span<const float> pairs = row(i);
    for (size_t distance = choice.min_separation; distance < pairs.size(); ++distance) {
      const Contact contact = {static_cast<int32_t>(i), static_cast<int32_t>(i + distance),
                               pairs[distance]};
      if (kept.size() == choice.count) {
        if (!IsStronger(contact, kept.front())) continue;
        std::ranges::pop_heap(kept, IsStronger);
        kept.pop_back();
      }
      kept.push_back(contact);
      std::ranges::push_heap(kept, IsStronger);
    }
  }
  std::ranges::sort_heap(kept, IsStronger);
  return kept;
}

}  // namespace plume

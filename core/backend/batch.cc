#include "core/backend/batch.h"

#include <algorithm>
#include <cmath>

namespace plume {

bool EncoderOutput::IsFinite() const {
  // Any infinity or NaN makes this sum NaN. It is far faster than testing each value.
  const auto finite = [](const auto& values) { return (values.array() * 0).sum() == 0; };
  const auto finite_pair = [](const Contact& pair) { return std::isfinite(pair.probability); };
  return finite(sums) && finite(logits) && finite(contacts) && finite(classes) &&
         finite(features) && std::ranges::all_of(layers, finite) &&
         std::ranges::all_of(top_pairs, finite_pair);
}

}  // namespace plume

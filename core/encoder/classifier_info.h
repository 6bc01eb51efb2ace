#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace plume {

// What turns a classifier's logits into probabilities. A regression has none.
enum class Link : uint8_t { kNone, kSoftmax, kSigmoid };

struct ClassifierInfo {
  bool per_residue = false;
  Link link = Link::kNone;
  std::vector<std::string> classes;
};

}  // namespace plume

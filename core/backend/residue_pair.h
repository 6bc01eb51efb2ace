#pragma once

#include <cstdint>

namespace plume {

// Positions from 0, with i <= j.
struct ResiduePair {
  uint32_t i;
  uint32_t j;
};

}  // namespace plume

#pragma once

#include <cstddef>

namespace plume {

// Runs multiply-adds that touch no memory, and returns how many floating-point operations they
// were.
double SpinMultiplyAdds(size_t steps);

}  // namespace plume

#pragma once

#include "core/base/matrix.h"
#include "core/model/model_info.h"

namespace plume {

// For each row of a classifier's logits. `link` is not kNone.
Matrix ClassProbabilities(const Matrix& logits, Link link);

}  // namespace plume

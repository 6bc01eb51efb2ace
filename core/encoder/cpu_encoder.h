#pragma once

#include <memory>

#include "core/base/thread_pool.h"
#include "core/encoder/encoder.h"
#include "core/encoder/transformer_weights.h"

namespace plume {

// Any family on the SIMD kernels. `pool` must outlive the encoder.
std::unique_ptr<Encoder> MakeCpuEncoder(TransformerWeights weights, ThreadPool& pool);

}  // namespace plume

#pragma once

#include <memory>

#include "core/base/thread_pool.h"
#include "core/encoder/encoder.h"
#include "core/encoder/esm2_weights.h"

namespace plume {

// ESM-2 on the SIMD kernels. `pool` must outlive the encoder.
std::unique_ptr<Encoder> MakeCpuEncoder(Esm2Weights weights, ThreadPool& pool);

}  // namespace plume

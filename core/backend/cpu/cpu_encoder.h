#pragma once

#include <memory>

#include "core/backend/encoder.h"
#include "core/backend/precision.h"
#include "core/base/thread_pool.h"
#include "core/model/transformer.h"

namespace plume {

// Any family on the SIMD kernels. `pool` must outlive the encoder.
absl::StatusOr<std::unique_ptr<Encoder>> MakeCpuEncoder(const Transformer& model,
                                                        Precision precision, ThreadPool& pool);

}  // namespace plume

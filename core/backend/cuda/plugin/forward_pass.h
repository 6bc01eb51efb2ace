#pragma once

#include <cuda_runtime.h>

#include <functional>

#include "core/backend/cuda/plugin/batch_plan.h"
#include "core/backend/cuda/plugin/device_model.h"

namespace plume::cuda {

// Queues any family's kernels on the stream, and looks at `stop` before each block.
void QueueForwardPass(const DeviceModel& model, const BatchPlan& batch,
                      const std::function<bool()>& stop, void* blas_workspace, cudaStream_t stream);

}  // namespace plume::cuda

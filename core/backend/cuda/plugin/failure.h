// Abseil is not at hand here. A failure is thrown, and is returned as an Outcome at the interface.
#pragma once

#include <cublasLt.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <stdexcept>
#include <string>

#include "core/backend/cuda/plugin/interface.h"

namespace plume::cuda {

struct Failure : std::runtime_error {
  Failure(Outcome::Code code, const std::string& message) : runtime_error(message), code(code) {}

  Outcome::Code code;
};

inline void Check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return;
  throw Failure(error == cudaErrorMemoryAllocation ? Outcome::kNoMemory : Outcome::kFailed,
                std::string(doing) + ": " + cudaGetErrorString(error));
}

inline void Check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Failure(status == CUBLAS_STATUS_ALLOC_FAILED ? Outcome::kNoMemory : Outcome::kFailed,
                std::string(doing) + ": " + cublasLtGetStatusString(status));
}

inline std::string Mebibytes(size_t bytes) {
  return std::to_string((bytes + 0xfffff) >> 20U) + " MiB";
}

}  // namespace plume::cuda

// The emulated machine, which is set by variables that are read at each call:
//
//   EMULATED_GPUS    their compute capabilities, as in "90 90"; by default one of 9.0
//   EMULATED_DRIVER  the CUDA version that the driver supports, as in 12090
//   EMULATED_MIB     each GPU's memory
//   EMULATED_FAULT   "launch" fails each launch, "context" every call, and "product" gives wrong
//   sums
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cuda_runtime.h"

namespace emulator {

std::vector<int> ComputeCapabilities();
int Setting(const char* name, int otherwise);
bool HasFault(std::string_view fault);

// For what a real GPU would not report, but get wrong.
void Require(bool condition, const char* otherwise);

int CurrentDevice();

// A stream's work is put off until it is waited for, so a missing wait spoils the result.
cudaError_t Enqueue(cudaStream_t stream, std::function<void()> work);

}  // namespace emulator

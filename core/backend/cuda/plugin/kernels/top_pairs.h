#pragma once

#include <cuda_runtime.h>

#include "core/backend/cuda/plugin/kernels/tables.h"
#include "core/backend/encoder_input.h"

namespace plume::cuda {

struct PairSelection {
  const float* probabilities;  // [residues, residues]
  int residues;
  int min_separation;
  List<Contact> chosen;  // At least one, and no more than there are.
};

// The most probable pairs, and the earliest in a tie, in no order. NaN outranks every number.
void SelectPairs(List<const PairSelection> selections, cudaStream_t stream);

}  // namespace plume::cuda

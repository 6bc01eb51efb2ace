#include "core/backend/cuda/plugin/kernels/top_pairs.h"

#include <cstdint>

#include "core/backend/cuda/plugin/kernels/launch.h"

namespace plume::cuda {
namespace {

constexpr int kSelectingThreads = 512;
constexpr int kDigitBits = 8;
constexpr unsigned kDigits = 1U << kDigitBits;

// Visits this thread's share of the pairs, each with a rank that no other has. The bits of floats
// that are not negative are ordered as their values.
template <typename Visit>
__device__ void ForEachPair(const PairSelection& from, const Visit& visit) {
  const int rows = from.residues - from.min_separation;
  for (int i = threadIdx.x / 32; i < rows; i += kSelectingThreads / 32) {
    for (int j = i + from.min_separation + Lane(); j < from.residues; j += 32) {
      const uint32_t place = i * from.residues + j;
      const float probability = from.probabilities[place];
      visit(uint64_t{__float_as_uint(probability)} << 32U | ~place, Contact{i, j, probability});
    }
  }
}

// A block for each selection. It finds the lowest rank to take, one digit at a time.
__global__ void __launch_bounds__(kSelectingThreads)
    SelectPairsKernel(const PairSelection* selections) {
  __shared__ unsigned counts[kDigits];
  __shared__ unsigned written;
  const PairSelection selection = selections[blockIdx.x];
  if (threadIdx.x == 0) written = 0;
  uint64_t lowest = 0;
  unsigned wanted = selection.chosen.size;
  for (int shift = 64 - kDigitBits; wanted > 0; shift -= kDigitBits) {
    if (threadIdx.x < kDigits) counts[threadIdx.x] = 0;
    __syncthreads();
    ForEachPair(selection, [&](uint64_t rank, Contact /*pair*/) {
      const uint64_t digit = (rank ^ lowest) >> shift;
      if (digit < kDigits) atomicAdd(&counts[digit], 1U);
    });
    __syncthreads();
    unsigned digit = kDigits - 1;
    while (counts[digit] < wanted) wanted -= counts[digit--];
    if (counts[digit] == wanted) wanted = 0;
    lowest |= uint64_t{digit} << shift;
    __syncthreads();
  }
  ForEachPair(selection, [&](uint64_t rank, Contact pair) {
    if (rank >= lowest) selection.chosen.data[atomicAdd(&written, 1U)] = pair;
  });
}

}  // namespace

void SelectPairs(List<const PairSelection> selections, cudaStream_t stream) {
  Launch(SelectPairsKernel, selections.size, kSelectingThreads, stream, selections.data);
}

}  // namespace plume::cuda

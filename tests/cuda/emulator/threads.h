// A kernel's threads, as fibres. One warp runs as far as it can before the next starts, in either
// order by turns, so a missing barrier spoils the result.
#pragma once

#include <array>
#include <functional>

#include "cuda_runtime.h"

namespace emulator {

// One at a time.
void RunGrid(dim3 grid, dim3 block, const std::function<void()>& thread);

// Of the running thread, within its block.
int ThreadIndex();
inline int Lane() { return ThreadIndex() % 32; }

// Whether the running thread's next meeting is an odd one. A lane may be one ahead of the others.
bool IsOddMeeting();

// Returns when all 32 lanes have come.
void MeetWarp();

// Every lane's value.
template <typename T>
const std::array<T, 32>& Exchange(const T& value) {
  static std::array<T, 32> buffers[2];
  std::array<T, 32>& values = buffers[IsOddMeeting() ? 1 : 0];
  values[Lane()] = value;
  MeetWarp();
  return values;
}

}  // namespace emulator

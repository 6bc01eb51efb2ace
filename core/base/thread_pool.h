#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace plume {

// The compute threads. The caller of ParallelFor counts as one of them.
class ThreadPool {
 public:
  using Task = absl::FunctionRef<void(size_t index)>;

  explicit ThreadPool(size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  size_t size() const { return shares_.size(); }

  // Runs the task for each index below `count`, and waits for all of them. A thread works through
  // its own share of the indices before it helps the others, so in steps that divide their data
  // alike, the data stays in one core's cache.
  // One caller at a time, and not from inside a task.
  void ParallelFor(size_t count, Task task);

  // Covers [0, count) with ranges of `step` indices.
  void ParallelRanges(size_t count, size_t step,
                      absl::FunctionRef<void(size_t first, size_t size)> task);

 private:
  // The indices from `end - unclaimed` to `end`.
  struct alignas(64) Share {
    std::atomic<int64_t> unclaimed = 0;
    size_t end = 0;
  };

  void Work(size_t thread);
  void TakeTasks(size_t thread);

  // Written by the caller while no task is unclaimed or running.
  const Task* task_ = nullptr;
  std::vector<Share> shares_;

  alignas(64) std::atomic<uint32_t> unfinished_ = 0;
  alignas(64) std::atomic<uint32_t> round_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace plume

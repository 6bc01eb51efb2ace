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

  // Starts `threads` - 1 threads, and has places for `guests` more that belong to someone else.
  explicit ThreadPool(size_t threads, size_t guests = 0);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // How many threads the work is divided for. With guests it may change at any time.
  size_t size() const { return size_; }
  void set_size(size_t size) { size_ = size; }

  // Lends the calling thread, in a place from 1 to size() - 1, until `leave` is set and Wake
  // called. It leaves between two tasks.
  void Help(size_t place, const std::atomic<bool>& leave);
  void Wake();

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

  void TakeTasks(size_t place, const std::atomic<bool>& leave);

  // Written by the caller while no task is unclaimed or running.
  const Task* task_ = nullptr;
  std::vector<Share> shares_;
  std::atomic<size_t> shares_in_use_ = 1;

  std::atomic<size_t> size_;

  alignas(64) std::atomic<uint32_t> unfinished_ = 0;
  alignas(64) std::atomic<uint32_t> round_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace plume

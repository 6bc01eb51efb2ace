#include "core/base/thread_pool.h"

#include <algorithm>
#include <chrono>

namespace plume {
namespace {

// The steps of a layer follow each other within microseconds, sooner than a sleeping thread wakes.
// Yielding rather than spinning leaves the core to any thread that has real work.
uint32_t AwaitChange(const std::atomic<uint32_t>& value, uint32_t old) {
  const auto sleep_at = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  while (value.load() == old && std::chrono::steady_clock::now() < sleep_at) {
    std::this_thread::yield();
  }
  value.wait(old);
  return value.load();
}

}  // namespace

ThreadPool::ThreadPool(size_t threads) {
  for (size_t worker = 1; worker < threads; ++worker) {
    threads_.emplace_back([this] { Work(); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
}

void ThreadPool::ParallelFor(size_t count, Task task) {
  task_ = &task;
  count_ = count;
  unfinished_ = count;
  unclaimed_ = static_cast<int64_t>(count);
  if (count > 1) {
    ++round_;
    round_.notify_all();
  }
  TakeTasks();
  // Waits for tasks, not for threads: one that is slow to wake holds nobody up.
  for (uint32_t left = unfinished_; left != 0;) left = AwaitChange(unfinished_, left);
}

void ThreadPool::ParallelRanges(size_t count, size_t step,
                                absl::FunctionRef<void(size_t first, size_t size)> task) {
  ParallelFor((count + step - 1) / step,
              [&](size_t range) { task(range * step, std::min(step, count - range * step)); });
}

void ThreadPool::Work() {
  uint32_t round = 0;
  while (!stopping_) {
    round = AwaitChange(round_, round);
    TakeTasks();
  }
}

void ThreadPool::TakeTasks() {
  for (int64_t left = unclaimed_--; left > 0; left = unclaimed_--) {
    (*task_)(count_ - left);
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

}  // namespace plume

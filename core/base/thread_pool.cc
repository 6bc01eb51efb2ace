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

ThreadPool::ThreadPool(size_t threads) : shares_(std::max<size_t>(threads, 1)) {
  for (size_t worker = 1; worker < threads; ++worker) {
    threads_.emplace_back([this, worker] { Work(worker); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
}

void ThreadPool::ParallelFor(size_t count, Task task) {
  task_ = &task;
  unfinished_ = count;
  const auto boundary = [&](size_t thread) { return (count * thread + size() - 1) / size(); };
  for (size_t thread = 0; thread < size(); ++thread) {
    shares_[thread].end = boundary(thread + 1);
    shares_[thread].unclaimed = static_cast<int64_t>(boundary(thread + 1) - boundary(thread));
  }
  if (count > 1) {
    ++round_;
    round_.notify_all();
  }
  TakeTasks(0);
  // Waits for tasks, not for threads: one that is slow to wake holds nobody up.
  for (uint32_t left = unfinished_; left != 0;) left = AwaitChange(unfinished_, left);
}

void ThreadPool::ParallelRanges(size_t count, size_t step,
                                absl::FunctionRef<void(size_t first, size_t size)> task) {
  ParallelFor((count + step - 1) / step,
              [&](size_t range) { task(range * step, std::min(step, count - range * step)); });
}

void ThreadPool::Work(size_t thread) {
  uint32_t round = 0;
  while (!stopping_) {
    round = AwaitChange(round_, round);
    TakeTasks(thread);
  }
}

void ThreadPool::TakeTasks(size_t thread) {
  for (size_t i = 0; i < size(); ++i) {
    Share& share = shares_[(thread + i) % size()];
    // Reading first spares an empty share the cost of a write.
    while (share.unclaimed > 0) {
      const int64_t left = share.unclaimed--;
      if (left <= 0) break;
      (*task_)(share.end - left);
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }
}

}  // namespace plume

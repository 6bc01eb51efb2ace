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

ThreadPool::ThreadPool(size_t threads, size_t guests)
    : shares_(std::max<size_t>(threads, 1) + guests), size_(shares_.size() - guests) {
  for (size_t place = 1; place < threads; ++place) {
    threads_.emplace_back([this, place] { Help(place, stopping_); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  Wake();
}

void ThreadPool::Wake() {
  ++round_;
  round_.notify_all();
}

void ThreadPool::ParallelFor(size_t count, Task task) {
  const size_t threads = size();
  if (threads == 1 || count <= 1) {
    for (size_t index = 0; index < count; ++index) task(index);
    return;
  }
  task_ = &task;
  unfinished_ = count;
  shares_in_use_ = threads;
  const auto boundary = [&](size_t place) { return (count * place + threads - 1) / threads; };
  for (size_t place = 0; place < threads; ++place) {
    shares_[place].end = boundary(place + 1);
    shares_[place].unclaimed = static_cast<int64_t>(boundary(place + 1) - boundary(place));
  }
  Wake();
  TakeTasks(0, stopping_);
  // Waits for tasks, not for threads: one that is slow to wake holds nobody up.
  for (uint32_t left = unfinished_; left != 0;) left = AwaitChange(unfinished_, left);
}

void ThreadPool::ParallelRanges(size_t count, size_t step,
                                absl::FunctionRef<void(size_t first, size_t size)> task) {
  ParallelFor((count + step - 1) / step,
              [&](size_t range) { task(range * step, std::min(step, count - range * step)); });
}

void ThreadPool::Help(size_t place, const std::atomic<bool>& leave) {
  for (uint32_t round = round_; !leave; round = AwaitChange(round_, round)) TakeTasks(place, leave);
}

void ThreadPool::TakeTasks(size_t place, const std::atomic<bool>& leave) {
  const size_t shares = shares_in_use_;
  for (size_t i = 0; i < shares; ++i) {
    Share& share = shares_[(place + i) % shares];
    // Reading first spares an empty share the cost of a write.
    while (share.unclaimed > 0 && !leave) {
      const int64_t left = share.unclaimed--;
      if (left <= 0) break;
      (*task_)(share.end - left);
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }
}

}  // namespace plume

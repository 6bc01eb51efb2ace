#include "core/base/task_thread.h"

#include <utility>

namespace plume {

TaskThread::TaskThread() : thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void TaskThread::Start(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  added_.notify_one();
}

void TaskThread::Run(const std::stop_token& stop) {
  for (std::unique_lock lock(mutex_); added_.wait(lock, stop, [&] { return !tasks_.empty(); });
       lock.lock()) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace plume

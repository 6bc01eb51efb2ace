#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace plume {

// Runs tasks one after the other. Destroying it waits for them.
class TaskThread {
 public:
  TaskThread();

  void Start(std::function<void()> task);

 private:
  void Run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace plume

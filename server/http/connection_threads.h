#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace plume::http {

// A thread for each connection. In a burst, the library's own pool can leave a connection waiting
// behind long calls although it could have started a thread.
class ConnectionThreads {
 public:
  explicit ConnectionThreads(size_t most) : most_(most) {}

  // Waits while there are too many. False if the system has no thread to give.
  bool Start(std::function<void()> serve) try {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return running_ < most_; });
    std::thread([this, serve = std::move(serve)] {
      serve();
      const std::scoped_lock counting(mutex_);
      --running_;
      ended_.notify_one();
    }).detach();
    ++running_;
    return true;
  } catch (const std::system_error&) {
    return false;
  }

  void AwaitAll() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return running_ == 0; });
  }

 private:
  const size_t most_;
  std::mutex mutex_;
  std::condition_variable ended_;
  size_t running_ = 0;
};

}  // namespace plume::http

#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <tuple>
#include <vector>

#include "client/rpc/service.h"
#include "core/base/reporter.h"

namespace plume::native {

// Work on a thread of its own that never calls Python. Python waits on a file descriptor, so it
// holds no GIL meanwhile, hears Ctrl-C, and can leave without waiting for the end. Thread-safe.
class Task : public std::enable_shared_from_this<Task> {
 public:
  struct News {
    std::vector<std::string> lines;
    std::vector<std::string> failures;
    std::vector<Reply> replies;
    std::tuple<std::string, double, double> progress;  // The latest unit, done and total.
  };

  static absl::StatusOr<std::shared_ptr<Task>> Start(std::function<absl::Status(Task&)> work);
  ~Task();

  // For the work. A reporter may outlive the task.
  Reporter reporter();
  void Add(Reply reply);
  std::stop_token stop_token() const { return stop_.get_token(); }

  int ended() const { return ended_; }  // Becomes readable when the work has.
  News TakeNews();
  void Cancel() { stop_.request_stop(); }

  // Once it has ended. Throws what the work threw.
  absl::Status Outcome();

 private:
  explicit Task(int ended) : ended_(ended) {}

  void Run(std::function<absl::Status(Task&)> work);

  const int ended_;
  std::stop_source stop_;
  std::mutex mutex_;  // Guards the members below.
  News news_;
  absl::Status outcome_;
  std::exception_ptr thrown_;
};

}  // namespace plume::native

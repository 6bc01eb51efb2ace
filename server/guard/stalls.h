#pragma once

#include <list>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"

namespace plume {

// The calls that wait for their clients to send or to read. They may do so for as long as nobody
// else needs their places. Thread-safe.
class Stalls {
 public:
  explicit Stalls(absl::Duration patience) : patience_(patience) {}

  // Runs a read or a write, and returns its result. `cancel` may be called
  // meanwhile, from another thread.
  bool During(absl::FunctionRef<bool()> transfer, absl::FunctionRef<void()> cancel);

  // Cancels those that have waited too long over one message.
  void MakeRoom();

 private:
  const absl::Duration patience_;
  std::mutex mutex_;
  std::list<std::pair<absl::Time, absl::FunctionRef<void()>>> transfers_;
};

}  // namespace plume

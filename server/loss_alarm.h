#pragma once

#include <functional>
#include <mutex>
#include <utility>

#include "absl/status/status.h"

namespace plume {

// The engine may lose its device at any time, but only a listening server can act on that.
class LossAlarm {
 public:
  using Action = std::function<void(const absl::Status& why)>;

  void Ring(const absl::Status& why) {
    const std::scoped_lock lock(mutex_);
    why_ = why;
    if (action_) action_(why_);
  }

  void SetAction(Action action) {
    const std::scoped_lock lock(mutex_);
    action_ = std::move(action);
    if (action_ && !why_.ok()) action_(why_);
  }

 private:
  std::mutex mutex_;
  absl::Status why_;
  Action action_;
};

}  // namespace plume

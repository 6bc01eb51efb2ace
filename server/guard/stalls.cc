#include "server/guard/stalls.h"

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"

namespace plume {

bool Stalls::During(absl::FunctionRef<bool()> transfer, absl::FunctionRef<void()> cancel) {
  std::unique_lock lock(mutex_);
  const auto entry = transfers_.emplace(transfers_.end(), absl::Now(), cancel);
  lock.unlock();
  const absl::Cleanup forget = [&] {
    lock.lock();
    transfers_.erase(entry);
  };
  return transfer();
}

void Stalls::MakeRoom() {
  const absl::Time latest = absl::Now() - patience_;
  const std::scoped_lock lock(mutex_);
  for (const auto& [since, cancel] : transfers_) {
    if (since <= latest) cancel();
  }
}

}  // namespace plume

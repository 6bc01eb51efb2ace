#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace plume {

struct AdmissionLimits {
  size_t max_calls = 128;
  size_t max_queue_tokens = 0;  // The engine replaces 0 by what suits its back end.
};

// Decides at once whether the server takes a call. Thread-safe.
class Admission {
  struct Release {
    size_t tokens;
    void operator()(Admission* admission) const;
  };

 public:
  // Holds a call's place until it is destroyed.
  using Ticket = std::unique_ptr<Admission, Release>;

  // Calls of over `small_tokens` may fill only three quarters of each limit, so that bulk jobs
  // cannot lock out the others.
  Admission(const AdmissionLimits& limits, size_t small_tokens)
      : limits_(limits), small_tokens_(small_tokens) {}

  // `tokens` is the most that the call will have waiting at one time. RESOURCE_EXHAUSTED if there
  // is no room, which an idle server always has. UNAVAILABLE once draining.
  absl::StatusOr<Ticket> Admit(size_t tokens);

  // Admits no more calls, and waits for those that hold a ticket.
  void Drain();

 private:
  const AdmissionLimits limits_;
  const size_t small_tokens_;
  std::mutex mutex_;  // Guards the members below.
  std::condition_variable idle_;
  size_t calls_ = 0;
  size_t tokens_ = 0;
  bool draining_ = false;
};

}  // namespace plume

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "core/encoder/encoder.h"

namespace plume {

// Packs the sequences of concurrent calls into batches and runs them, one batch at a time, on a
// thread of its own. Calls that have work waiting get equal shares of the tokens computed.
class Scheduler {
  struct Item;

 public:
  // One call's sequences, for use by one thread. Destroying it abandons those not yet computed.
  class Queue {
   public:
    Queue(Scheduler& scheduler, Encoder& encoder) : scheduler_(scheduler), encoder_(encoder) {}
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    void Push(std::vector<EncoderInput> inputs);

    // The result for the oldest input, or nothing if it is not ready within `patience`.
    std::optional<absl::StatusOr<EncoderOutput>> Pop(absl::Duration patience);

    // Pushed and not yet popped.
    size_t tokens() const { return tokens_; }

   private:
    Scheduler& scheduler_;
    Encoder& encoder_;
    std::deque<std::shared_ptr<Item>> items_;
    size_t tokens_ = 0;
    uint64_t last_turn_ = 0;
  };

  // A batch holds up to `batch_tokens`, or else one longer sequence.
  explicit Scheduler(size_t batch_tokens);

  // Every queue must be gone by now, and every encoder still there.
  ~Scheduler();

  size_t batch_tokens() const { return batch_tokens_; }

 private:
  using Batch = std::vector<std::shared_ptr<Item>>;

  // Waits for work. Empty once the scheduler stops.
  Batch TakeBatch();
  static void Compute(const Batch& batch);

  const size_t batch_tokens_;
  absl::Mutex mutex_;
  // Self-clocked fair queueing: an item's turn comes its own length after that of its queue's last
  // item, or after `now_`, the turn last served, if that is later.
  std::multimap<uint64_t, std::shared_ptr<Item>> waiting_ ABSL_GUARDED_BY(mutex_);
  uint64_t now_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace plume

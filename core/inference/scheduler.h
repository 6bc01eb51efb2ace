#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/backend/encoder.h"

namespace plume {

// Packs the sequences of concurrent calls into batches and runs them, one batch at a time, on a
// thread of its own. Calls that have work waiting get equal shares of the tokens computed.
class Scheduler {
  struct Item;

 public:
  // Is told what happens, from any thread. It must not call the scheduler.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void QueueChanged(size_t tokens) = 0;
    virtual void Dequeued(absl::Duration waited) = 0;
    virtual void Computed(size_t sequences, size_t residues, absl::Duration took) = 0;
  };

  // One call's sequences, for use by one thread. Destroying it abandons those not yet computed.
  class Queue {
   public:
    Queue(Scheduler& scheduler, Encoder& encoder) : scheduler_(scheduler), encoder_(encoder) {}
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    void Push(std::vector<EncoderInput> inputs);

    // Waits until the oldest input has its result, unless `still_waiting` fails first.
    absl::Status Await(absl::FunctionRef<absl::Status()> still_waiting) const;

    // That result, once it is there.
    absl::StatusOr<EncoderOutput> Pop();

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
  explicit Scheduler(size_t batch_tokens, Observer* observer = nullptr);

  // Every queue must be gone by now, and every encoder still there.
  ~Scheduler();

  // Runs `task` on the scheduler's thread between two batches, when the compute threads are free,
  // and waits for it. It takes its turn as a sequence of `tokens` would.
  void RunAlone(size_t tokens, absl::FunctionRef<void()> task);

  size_t batch_tokens() const { return batch_tokens_; }

 private:
  using Batch = std::vector<std::shared_ptr<Item>>;

  // Waits for work. Empty once the scheduler stops.
  Batch TakeBatch();
  void Compute(const Batch& batch) const;

  const size_t batch_tokens_;
  Observer* const observer_;
  // Guards the members below. Not Abseil's mutex, which ThreadSanitizer cannot see into when
  // prebuilt.
  std::mutex mutex_;
  std::condition_variable changed_;
  // Self-clocked fair queueing: an item's turn comes its own length after that of its queue's last
  // item, or after `now_`, the turn last served, if that is later.
  std::multimap<uint64_t, std::shared_ptr<Item>> waiting_;
  uint64_t now_ = 0;
  size_t waiting_tokens_ = 0;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace plume

#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/backend/backend.h"
#include "core/base/still_waiting.h"

namespace plume {

// Packs the sequences of concurrent calls into batches, and hands a worker its next batch as soon
// as it has room. Calls that have work waiting get equal shares of the tokens computed.
class Scheduler {
  struct Caller;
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
    Queue(Scheduler& scheduler, const Encoder& encoder);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    void Push(std::vector<EncoderInput> inputs);

    // Waits until the oldest input has its result, unless `still_waiting` fails first.
    absl::Status Await(StillWaiting still_waiting) const;

    // That result, once it is there.
    absl::StatusOr<EncoderOutput> Pop();

    // Pushed and not yet popped.
    size_t tokens() const { return tokens_; }
    size_t unpooled_rows() const { return unpooled_rows_; }

   private:
    Scheduler& scheduler_;
    std::shared_ptr<Caller> caller_;
    std::deque<std::shared_ptr<Item>> items_;
    size_t tokens_ = 0;
    size_t unpooled_rows_ = 0;
    uint64_t last_turn_ = 0;
  };

  explicit Scheduler(Backend& backend, Observer* observer = nullptr);

  // Waits for the batches in progress. Every queue must be gone, and every encoder still there.
  ~Scheduler();

  // Keeps a worker free while `task` runs. It takes its turn as a sequence of `tokens` would.
  void WithWorker(size_t tokens, absl::FunctionRef<void(size_t worker)> task);

  const Capacity& capacity() const { return capacity_; }

  // The most that a call should queue, to within a window: all that the workers can hold, and a
  // full batch to follow for each.
  size_t lookahead_tokens() const {
    return capacity_.tokens_at_once() + capacity_.workers * capacity_.batch_tokens +
           kWindowResidues;
  }

 private:
  using Items = std::vector<std::shared_ptr<Item>>;

  // These three need the lock.
  void Dispatch();
  Items TakeBatch();
  void Submit(size_t worker, Items items);

  void Complete(size_t worker, const Items& items, EncoderResults results, absl::Time started);

  Backend& backend_;
  const Capacity capacity_;
  Observer* const observer_;
  // Guards the members below. Not Abseil's mutex, which ThreadSanitizer cannot see into when
  // prebuilt.
  std::mutex mutex_;
  // Self-clocked fair queueing: an item's turn comes its own length after that of its queue's last
  // item, or after `now_`, the turn last served, if that is later.
  std::multimap<uint64_t, std::shared_ptr<Item>> waiting_;
  uint64_t now_ = 0;
  size_t waiting_tokens_ = 0;
  std::vector<size_t> held_;  // The batches that each worker has.
  std::condition_variable batch_done_;
};

}  // namespace plume

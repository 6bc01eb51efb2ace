#include "core/engine/scheduler.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "absl/time/clock.h"

namespace plume {

struct Scheduler::Caller {
  const Encoder* encoder = nullptr;  // Null for one that wants a worker to itself.
  std::atomic<bool> gone = false;
  std::condition_variable served;
};

struct Scheduler::Item {
  std::shared_ptr<Caller> caller;
  EncoderInput input;
  absl::Time queued;
  // Set under the lock, and after the two below. A call whose result is there needs no lock.
  std::atomic<bool> served = false;
  absl::StatusOr<EncoderOutput> result = absl::UnknownError("");
  size_t worker = 0;
};

Scheduler::Queue::Queue(Scheduler& scheduler, const Encoder& encoder)
    : scheduler_(scheduler), caller_(std::make_shared<Caller>(&encoder)) {}

Scheduler::Queue::~Queue() { caller_->gone = true; }

void Scheduler::Queue::Push(std::vector<EncoderInput> inputs) {
  if (inputs.empty()) return;
  const absl::Time now = absl::Now();
  const size_t first = items_.size();
  for (EncoderInput& input : inputs)
    items_.push_back(std::make_shared<Item>(caller_, std::move(input), now));

  const std::scoped_lock lock(scheduler_.mutex_);
  for (size_t i = first; i < items_.size(); ++i) {
    const size_t size = items_[i]->input.tokens.size();
    tokens_ += size;
    unpooled_rows_ += items_[i]->input.unpooled_rows();
    scheduler_.waiting_tokens_ += size;
    last_turn_ = std::max(last_turn_, scheduler_.now_) + size;
    scheduler_.waiting_.emplace(last_turn_, items_[i]);
  }
  scheduler_.Dispatch();
}

absl::Status Scheduler::Queue::Await(StillWaiting still_waiting) const {
  // A full queue of calls that all checked often would take a tenth of two cores from the workers.
  constexpr std::chrono::milliseconds kFirstPause(20);
  constexpr std::chrono::milliseconds kLongestPause(500);
  const auto served = [&item = *items_.front()] { return item.served.load(); };
  for (auto pause = kFirstPause; !served(); pause = std::min(pause * 3 / 2, kLongestPause)) {
    if (absl::Status status = still_waiting(); !status.ok()) return status;
    std::unique_lock lock(scheduler_.mutex_);
    caller_->served.wait_for(lock, pause, served);
  }
  return absl::OkStatus();
}

absl::StatusOr<EncoderOutput> Scheduler::Queue::Pop() {
  Await(AlwaysWaiting).IgnoreError();
  const std::shared_ptr<Item> item = std::move(items_.front());
  items_.pop_front();
  tokens_ -= item->input.tokens.size();
  unpooled_rows_ -= item->input.unpooled_rows();
  return std::move(item->result);
}

Scheduler::Scheduler(Backend& backend, Observer* observer)
    : backend_(backend),
      capacity_(backend.capacity()),
      observer_(observer),
      held_(capacity_.workers) {}

Scheduler::~Scheduler() {
  std::unique_lock lock(mutex_);
  batch_done_.wait(lock, [this] { return std::ranges::max(held_) == 0; });
}

void Scheduler::WithWorker(size_t tokens, absl::FunctionRef<void(size_t worker)> task) {
  const auto item = std::make_shared<Item>(std::make_shared<Caller>());
  std::unique_lock lock(mutex_);
  waiting_.emplace(now_ + tokens, item);
  Dispatch();
  item->caller->served.wait(lock, [&] { return item->served.load(); });
  lock.unlock();
  task(item->worker);
  lock.lock();
  --held_[item->worker];
  Dispatch();
}

void Scheduler::Dispatch() {
  while (!waiting_.empty()) {
    const size_t worker = std::ranges::min_element(held_) - held_.begin();
    if (held_[worker] == capacity_.depth) break;
    Items items = TakeBatch();
    if (items.empty()) break;
    ++held_[worker];
    if (Item& first = *items[0]; first.caller->encoder == nullptr) {
      first.worker = worker;
      first.served = true;
      first.caller->served.notify_one();
    } else {
      Submit(worker, std::move(items));
    }
  }
  if (observer_ != nullptr) observer_->QueueChanged(waiting_tokens_);
}

Scheduler::Items Scheduler::TakeBatch() {
  Items items;
  size_t tokens = 0;
  for (auto next = waiting_.begin(); next != waiting_.end(); next = waiting_.erase(next)) {
    auto& [turn, item] = *next;
    const size_t size = item->input.tokens.size();
    if (!item->caller->gone) {
      tokens += size;
      const Encoder* const encoder = item->caller->encoder;
      if (!items.empty() && (encoder == nullptr || encoder != items[0]->caller->encoder ||
                             tokens > capacity_.batch_tokens)) {
        break;
      }
      now_ = turn;
      items.push_back(std::move(item));
    }
    waiting_tokens_ -= size;
  }
  return items;
}

void Scheduler::Submit(size_t worker, Items items) {
  const absl::Time started = absl::Now();
  Batch batch = {.encoder = items[0]->caller->encoder};
  for (const auto& item : items) {
    batch.inputs.push_back(&item->input);
    if (observer_ != nullptr) observer_->Dequeued(started - item->queued);
  }
  const auto held = std::make_shared<const Items>(std::move(items));
  batch.abandoned = [held] {
    return std::ranges::all_of(*held, [](const auto& item) { return item->caller->gone.load(); });
  };
  batch.done = [=, this](EncoderResults results) {
    Complete(worker, *held, std::move(results), started);
  };
  backend_.Submit(worker, std::move(batch));
}

void Scheduler::Complete(size_t worker, const Items& items, EncoderResults results,
                         absl::Time started) {
  size_t residues = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    residues += items[i]->input.tokens.size() - 2;
    items[i]->result = std::move(results[i]);
  }
  if (observer_ != nullptr) observer_->Computed(items.size(), residues, absl::Now() - started);
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& item : items) item->served = true;
    --held_[worker];
    Dispatch();
    batch_done_.notify_one();
  }
  for (const auto& item : items) item->caller->served.notify_one();
}

}  // namespace plume

#include "core/inference/scheduler.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <utility>

#include "absl/time/clock.h"

namespace plume {

struct Scheduler::Item {
  Item(Encoder& encoder, EncoderInput input) : encoder(&encoder), input(std::move(input)) {}
  explicit Item(absl::FunctionRef<void()> task) : task(task) {}

  Encoder* encoder = nullptr;  // Null for a task.
  EncoderInput input;
  std::optional<absl::FunctionRef<void()>> task;
  absl::Time queued = absl::Now();
  std::atomic<bool> abandoned = false;
  std::promise<absl::StatusOr<EncoderOutput>> promise;
  std::future<absl::StatusOr<EncoderOutput>> result = promise.get_future();
};

Scheduler::Queue::~Queue() {
  for (const auto& item : items_) item->abandoned = true;
}

void Scheduler::Queue::Push(std::vector<EncoderInput> inputs) {
  const std::scoped_lock lock(scheduler_.mutex_);
  for (EncoderInput& input : inputs) {
    tokens_ += input.tokens.size();
    scheduler_.waiting_tokens_ += input.tokens.size();
    last_turn_ = std::max(last_turn_, scheduler_.now_) + input.tokens.size();
    items_.push_back(std::make_shared<Item>(encoder_, std::move(input)));
    scheduler_.waiting_.emplace(last_turn_, items_.back());
  }
  scheduler_.changed_.notify_one();
  if (scheduler_.observer_ != nullptr)
    scheduler_.observer_->QueueChanged(scheduler_.waiting_tokens_);
}

absl::Status Scheduler::Queue::Await(absl::FunctionRef<absl::Status()> still_waiting) const {
  constexpr std::chrono::milliseconds kBetweenChecks(20);
  absl::Status status = still_waiting();
  while (status.ok() &&
         items_.front()->result.wait_for(kBetweenChecks) != std::future_status::ready) {
    status = still_waiting();
  }
  return status;
}

absl::StatusOr<EncoderOutput> Scheduler::Queue::Pop() {
  const std::shared_ptr<Item> item = std::move(items_.front());
  items_.pop_front();
  tokens_ -= item->input.tokens.size();
  return item->result.get();
}

Scheduler::Scheduler(size_t batch_tokens, Observer* observer)
    : batch_tokens_(batch_tokens), observer_(observer), thread_([this] {
        for (Batch batch; !(batch = TakeBatch()).empty();) Compute(batch);
      }) {}

Scheduler::~Scheduler() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_one();
}

void Scheduler::RunAlone(size_t tokens, absl::FunctionRef<void()> task) {
  const auto item = std::make_shared<Item>(task);
  {
    const std::scoped_lock lock(mutex_);
    waiting_.emplace(now_ + tokens, item);
    changed_.notify_one();
  }
  item->result.wait();
}

Scheduler::Batch Scheduler::TakeBatch() {
  std::unique_lock lock(mutex_);
  Batch batch;
  size_t tokens = 0;
  while (batch.empty() && !stopping_) {
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    for (auto next = waiting_.begin(); next != waiting_.end(); next = waiting_.erase(next)) {
      const auto& [turn, item] = *next;
      const size_t size = item->input.tokens.size();
      if (!item->abandoned) {
        tokens += size;
        if (!batch.empty() &&
            (item->task || tokens > batch_tokens_ || item->encoder != batch[0]->encoder)) {
          break;
        }
        now_ = turn;
        batch.push_back(item);
      }
      waiting_tokens_ -= size;
    }
    if (observer_ != nullptr) observer_->QueueChanged(waiting_tokens_);
  }
  return batch;
}

void Scheduler::Compute(const Batch& batch) const {
  if (const auto& task = batch[0]->task) {
    (*task)();
    batch[0]->promise.set_value(EncoderOutput());
    return;
  }
  const absl::Time started = absl::Now();
  size_t residues = 0;
  std::vector<const EncoderInput*> inputs;
  inputs.reserve(batch.size());
  for (const auto& item : batch) {
    inputs.push_back(&item->input);
    residues += item->input.tokens.size() - 2;
    if (observer_ != nullptr) observer_->Dequeued(started - item->queued);
  }
  Encoder::Results results = batch[0]->encoder->Run(inputs, [&] {
    return std::ranges::all_of(batch, [](const auto& item) { return item->abandoned.load(); });
  });
  if (observer_ != nullptr) observer_->Computed(batch.size(), residues, absl::Now() - started);
  for (size_t i = 0; i < batch.size(); ++i) batch[i]->promise.set_value(std::move(results[i]));
}

}  // namespace plume

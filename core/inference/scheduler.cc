#include "core/inference/scheduler.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"

namespace plume {

struct Scheduler::Item {
  Item(Encoder& encoder, EncoderInput input) : encoder(&encoder), input(std::move(input)) {}

  Encoder* encoder;
  EncoderInput input;
  absl::Time queued = absl::Now();
  std::atomic<bool> abandoned = false;
  absl::StatusOr<EncoderOutput> result;
  absl::Notification done;
};

Scheduler::Queue::~Queue() {
  for (const auto& item : items_) item->abandoned = true;
}

void Scheduler::Queue::Push(std::vector<EncoderInput> inputs) {
  const absl::MutexLock lock(scheduler_.mutex_);
  for (EncoderInput& input : inputs) {
    tokens_ += input.tokens.size();
    scheduler_.waiting_tokens_ += input.tokens.size();
    last_turn_ = std::max(last_turn_, scheduler_.now_) + input.tokens.size();
    items_.push_back(std::make_shared<Item>(encoder_, std::move(input)));
    scheduler_.waiting_.emplace(last_turn_, items_.back());
  }
  if (scheduler_.observer_ != nullptr)
    scheduler_.observer_->QueueChanged(scheduler_.waiting_tokens_);
}

std::optional<absl::StatusOr<EncoderOutput>> Scheduler::Queue::Pop(absl::Duration patience) {
  if (!items_.front()->done.WaitForNotificationWithTimeout(patience)) return std::nullopt;
  const std::shared_ptr<Item> item = std::move(items_.front());
  items_.pop_front();
  tokens_ -= item->input.tokens.size();
  return std::move(item->result);
}

Scheduler::Scheduler(size_t batch_tokens, Observer* observer)
    : batch_tokens_(batch_tokens), observer_(observer), thread_([this] {
        for (Batch batch; !(batch = TakeBatch()).empty();) Compute(batch);
      }) {}

Scheduler::~Scheduler() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
}

Scheduler::Batch Scheduler::TakeBatch() {
  const absl::MutexLock lock(mutex_);
  const auto has_news = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !waiting_.empty();
  };
  Batch batch;
  size_t tokens = 0;
  while (batch.empty() && !stopping_) {
    mutex_.Await(absl::Condition(&has_news));
    for (auto next = waiting_.begin(); next != waiting_.end(); next = waiting_.erase(next)) {
      const auto& [turn, item] = *next;
      const size_t size = item->input.tokens.size();
      if (!item->abandoned) {
        tokens += size;
        if (!batch.empty() && (tokens > batch_tokens_ || item->encoder != batch[0]->encoder)) break;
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
  for (size_t i = 0; i < batch.size(); ++i) {
    batch[i]->result = std::move(results[i]);
    batch[i]->done.Notify();
  }
}

}  // namespace plume

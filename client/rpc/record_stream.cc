#include "client/rpc/record_stream.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"

namespace plume {
namespace {

struct Answer {
  absl::StatusOr<Reply> reply;  // An error here is the whole call's.
  std::atomic<bool> ready = false;
};

using AnswersBySequence = absl::flat_hash_map<std::string, std::shared_ptr<Answer>>;

// What one call sends, and where each of its replies goes.
struct Order {
  std::vector<std::string> sequences;
  std::vector<std::shared_ptr<Answer>> answers;
};

using Batch = std::deque<std::pair<Record, std::shared_ptr<Answer>>>;

// `recent` holds the last batch's sequences, and afterwards this one's.
absl::Status ReadBatch(RecordReader& reader, size_t batch_bytes, AnswersBySequence& recent,
                       Batch& batch, Order& order) {
  // Repeats and bad records add no bytes. The upper bound is within a server's default limit.
  const size_t most_records = std::clamp<size_t>(batch_bytes / 16, 256, 8192);
  const AnswersBySequence earlier = std::exchange(recent, {});
  recent.reserve(earlier.size());
  for (size_t bytes = 0; bytes < batch_bytes && batch.size() < most_records;) {
    PLUME_ASSIGN_OR_RETURN(std::optional<Record> record, reader.Next());
    if (!record) break;
    if (!record->status.ok()) {
      batch.emplace_back(*record, std::make_shared<Answer>(Reply::Failure(record->status), true));
      continue;
    }
    std::shared_ptr<Answer>& answer = recent[record->sequence];
    if (answer == nullptr) {
      bytes += record->sequence.size();
      if (const auto known = earlier.find(record->sequence); known != earlier.end()) {
        answer = known->second;
      } else {
        order.sequences.push_back(record->sequence);
        answer = order.answers.emplace_back(std::make_shared<Answer>());
      }
    }
    batch.emplace_back(*std::move(record), answer);
  }
  return absl::OkStatus();
}

class Stream {
 public:
  Stream(const BatchCall& call, size_t in_flight, ReplySink& sink)
      : call_(call), in_flight_(in_flight), sink_(sink) {}

  // Reads on the calling thread, since one that waits for a pipe could not be made to end.
  absl::Status Run(RecordReader& reader, size_t batch_bytes) {
    std::vector<std::jthread> threads;
    threads.emplace_back([this] { FailUnlessOk(Write()); });
    while (threads.size() <= in_flight_) threads.emplace_back([this] { MakeCalls(); });
    FailUnlessOk(Read(reader, batch_bytes));
    threads.clear();
    return status_;
  }

 private:
  absl::Status Read(RecordReader& reader, size_t batch_bytes) {
    AnswersBySequence recent;
    for (bool more = true; more;) {
      Batch batch;
      Order order;
      PLUME_RETURN_IF_ERROR(ReadBatch(reader, batch_bytes, recent, batch, order));
      std::unique_lock lock(mutex_);
      queues_changed_.wait(lock, [&] { return !status_.ok() || unconsumed_.size() <= in_flight_; });
      read_all_ = batch.empty();
      more = !read_all_ && status_.ok();
      if (more) unconsumed_.push_back(std::move(batch));
      if (!order.sequences.empty()) unsent_.push_back(std::move(order));
      queues_changed_.notify_all();
    }
    return absl::OkStatus();
  }

  // Waits for the queue's first entry. Null if there will be none.
  template <typename Entry>
  Entry* First(std::deque<Entry>& queue, std::unique_lock<std::mutex>& lock) {
    queues_changed_.wait(lock, [&] { return !status_.ok() || read_all_ || !queue.empty(); });
    return status_.ok() && !queue.empty() ? &queue.front() : nullptr;
  }

  void MakeCalls() {
    for (std::unique_lock lock(mutex_); First(unsent_, lock) != nullptr; lock.lock()) {
      Order order = std::move(unsent_.front());
      unsent_.pop_front();
      lock.unlock();
      size_t answered = 0;
      const auto answer = [&](absl::StatusOr<Reply> reply) {
        Publish(std::move(order.answers[answered++]), std::move(reply));
      };
      const absl::Status status = call_(order.sequences, answer, stop_.get_token());
      while (answered < order.answers.size()) answer(status);
    }
  }

  // Takes the pointer, so that a reply is freed as soon as it is consumed.
  void Publish(std::shared_ptr<Answer>&& slot, absl::StatusOr<Reply> reply) {
    const std::shared_ptr<Answer> answer = std::move(slot);
    answer->reply = std::move(reply);
    std::unique_lock lock(mutex_);
    answer->ready = true;
    const bool awaited = awaited_ == answer.get();
    lock.unlock();
    if (awaited) answered_.notify_one();
  }

  absl::Status Write() {
    for (std::unique_lock lock(mutex_); Batch* batch = First(unconsumed_, lock);) {
      lock.unlock();
      for (; !batch->empty(); batch->pop_front()) {
        const auto& [record, answer] = batch->front();
        if (!answer->ready) PLUME_RETURN_IF_ERROR(Await(*answer));
        PLUME_RETURN_IF_ERROR(answer->reply.status());
        PLUME_RETURN_IF_ERROR(sink_.Consume(record, *answer->reply));
      }
      PLUME_RETURN_IF_ERROR(sink_.Flush());
      lock.lock();
      unconsumed_.pop_front();
      queues_changed_.notify_all();
    }
    return absl::OkStatus();
  }

  absl::Status Await(const Answer& answer) {
    PLUME_RETURN_IF_ERROR(sink_.Flush());
    std::unique_lock lock(mutex_);
    awaited_ = &answer;
    answered_.wait(lock, [&] { return !status_.ok() || answer.ready; });
    awaited_ = nullptr;
    return status_;
  }

  void FailUnlessOk(const absl::Status& status) {
    if (status.ok()) return;
    {
      const std::scoped_lock lock(mutex_);
      status_.Update(status);
    }
    queues_changed_.notify_all();
    answered_.notify_one();
    stop_.request_stop();
  }

  const BatchCall& call_;
  const size_t in_flight_;
  ReplySink& sink_;
  std::stop_source stop_;

  std::mutex mutex_;  // Guards the members below, but for the batch that is being consumed.
  std::condition_variable queues_changed_;
  std::condition_variable answered_;
  std::deque<Order> unsent_;
  std::deque<Batch> unconsumed_;
  const Answer* awaited_ = nullptr;
  bool read_all_ = false;
  absl::Status status_;
};

}  // namespace

absl::Status StreamRecords(RecordReader& reader, const BatchCall& call, size_t batch_bytes,
                           size_t in_flight, ReplySink& sink) {
  return Stream(call, in_flight, sink).Run(reader, batch_bytes);
}

}  // namespace plume

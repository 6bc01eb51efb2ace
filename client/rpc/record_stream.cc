#include "client/rpc/record_stream.h"

#include <deque>
#include <future>
#include <memory>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr size_t kMaxBatchRecords = 256;

// An error here is the whole call's.
using FutureReply = std::shared_future<absl::StatusOr<Reply>>;
using RepliesBySequence = absl::flat_hash_map<std::string, FutureReply>;

FutureReply Unreadable(const absl::Status& status) {
  std::promise<absl::StatusOr<Reply>> promise;
  promise.set_value(Reply::Failure(status));
  return promise.get_future();
}

class Batch {
 public:
  // `recent` holds the last batch's sequences, and afterwards this one's.
  absl::Status Read(RecordReader& reader, size_t batch_bytes, RepliesBySequence& recent) {
    RepliesBySequence earlier = std::exchange(recent, {});
    for (size_t bytes = 0; bytes < batch_bytes && records_.size() < kMaxBatchRecords;) {
      PLUME_ASSIGN_OR_RETURN(std::optional<Record> record, reader.Next());
      if (!record) break;
      if (!record->status.ok()) {
        records_.emplace_back(*record, Unreadable(record->status));
        continue;
      }
      FutureReply& reply = recent[record->sequence];
      if (!reply.valid()) {
        bytes += record->sequence.size();
        reply = earlier[record->sequence];
      }
      if (!reply.valid()) {
        sequences_.push_back(record->sequence);
        reply = promises_.emplace_back().get_future();
      }
      records_.emplace_back(*std::move(record), reply);
    }
    return absl::OkStatus();
  }

  bool empty() const { return records_.empty(); }

  void Send(const BatchCall& call) {
    if (sequences_.empty()) return;
    thread_ = std::jthread([this, &call](const std::stop_token& stop) {
      const auto on_reply = [&](Reply reply) {
        promises_.front().set_value(std::move(reply));
        promises_.pop_front();
      };
      const absl::Status status = call(sequences_, on_reply, stop);
      for (auto& promise : promises_) promise.set_value(status);
    });
  }

  absl::Status Consume(absl::FunctionRef<absl::Status(const Record&, const Reply&)> consume) {
    for (; !records_.empty(); records_.pop_front()) {
      const auto& [record, reply] = records_.front();
      PLUME_RETURN_IF_ERROR(reply.get().status());
      PLUME_RETURN_IF_ERROR(consume(record, *reply.get()));
    }
    // Lets the call end by itself, so that the server does not count it as cancelled.
    if (thread_.joinable()) thread_.join();
    return absl::OkStatus();
  }

 private:
  std::deque<std::pair<Record, FutureReply>> records_;
  std::vector<std::string> sequences_;
  std::deque<std::promise<absl::StatusOr<Reply>>> promises_;
  std::jthread thread_;  // Destroying it cancels the call.
};

}  // namespace

absl::Status StreamRecords(RecordReader& reader, const BatchCall& call, size_t batch_bytes,
                           size_t in_flight,
                           absl::FunctionRef<absl::Status(const Record&, const Reply&)> consume) {
  RepliesBySequence recent;
  std::deque<std::unique_ptr<Batch>> batches;
  while (true) {
    while (batches.size() < in_flight) {
      auto batch = std::make_unique<Batch>();
      PLUME_RETURN_IF_ERROR(batch->Read(reader, batch_bytes, recent));
      if (batch->empty()) break;
      batch->Send(call);
      batches.push_back(std::move(batch));
    }
    if (batches.empty()) return absl::OkStatus();
    PLUME_RETURN_IF_ERROR(batches.front()->Consume(consume));
    batches.pop_front();
  }
}

}  // namespace plume

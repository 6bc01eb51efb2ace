#include "client/rpc/batch_call.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <utility>

#include "absl/log/check.h"
#include "absl/time/clock.h"

namespace plume {
namespace {

constexpr absl::Duration kFirstPause = absl::Milliseconds(50);
constexpr absl::Duration kLongestPause = absl::Seconds(5);

// Of a random length, so that clients that were refused together do not return together.
void Pause(absl::Duration most, const std::stop_token& stop) {
  std::random_device random;
  const absl::Duration pause = most * std::uniform_real_distribution(0.5, 1.0)(random);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoMicroseconds(pause),
                                         [] { return false; });
}

void AddInputs(std::span<const std::string> inputs, google::protobuf::Message& request) {
  const google::protobuf::FieldDescriptor* field = InputsOf(request);
  if (field == nullptr) return;
  const google::protobuf::Reflection& fields = *request.GetReflection();
  for (const std::string& input : inputs) {
    if (field->message_type() == nullptr) {
      fields.AddString(&request, field, input);
    } else {
      CHECK(fields.AddMessage(&request, field)->ParseFromString(input));
    }
  }
}

}  // namespace

BatchCall CallWith(const Service& service, const google::protobuf::Message& request,
                   OnProgress on_progress) {
  return [&service, &request, on_progress](std::span<const std::string> inputs, OnReply on_reply,
                                           const std::stop_token& stop) {
    const std::unique_ptr<google::protobuf::Message> batch(request.New());
    batch->CopyFrom(request);
    AddInputs(inputs, *batch);
    return service.Call(*batch, on_reply, on_progress, stop);
  };
}

BatchCall WithRetries(BatchCall call, absl::Duration patience) {
  return [call = std::move(call), patience](std::span<const std::string> sequences,
                                            OnReply on_reply, const std::stop_token& stop) {
    size_t most_per_call = sequences.size();
    absl::Duration pause = kFirstPause;
    absl::Time give_up = absl::InfiniteFuture();
    const auto answered = [&](Reply reply) {
      on_reply(std::move(reply));
      sequences = sequences.subspan(1);
      pause = kFirstPause;
      give_up = absl::InfiniteFuture();
    };
    while (!sequences.empty()) {
      const size_t count = std::min(most_per_call, sequences.size());
      absl::Status status = call(sequences.first(count), answered, stop);
      if (status.ok() || sequences.empty()) continue;
      if (absl::IsOutOfRange(status) && count > 1) {
        most_per_call = count / 2;
      } else if (absl::IsOutOfRange(status)) {
        answered(Reply::Failure(status));
      } else {
        give_up = std::min(give_up, absl::Now() + patience);
        // A busy server cancels a call whose replies wait to be read.
        const bool passing = absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
                             absl::IsCancelled(status);
        if (!passing || stop.stop_requested() || absl::Now() >= give_up) return status;
        Pause(pause, stop);
        pause = std::min(2 * pause, kLongestPause);
      }
    }
    return absl::OkStatus();
  };
}

}  // namespace plume

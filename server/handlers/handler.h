// A request message in, result messages out. Every transport comes through here.
#pragma once

#include <google/protobuf/message.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/engine/engine.h"
#include "plume/v1/plume.pb.h"

namespace plume {

// The other end of one call, for use by one thread. Each transport has its own.
class Call {
 public:
  virtual ~Call() = default;

  // Says what computes the results, before the first.
  void Describe(const LoadedModel& model, std::span<const size_t> layers = {});

  // The next input's whole result, or its own error. It may block, and fails if the caller is gone.
  absl::Status Send(absl::StatusOr<v1::Result> outcome);

  virtual void Progress(size_t done, size_t total) = 0;
  virtual bool Cancelled() const = 0;

  auto still_waiting() const {
    return [this] { return UnlessCancelled(Cancelled()); };
  }

 private:
  virtual absl::Status Deliver(const std::shared_ptr<const v1::Provenance>& provenance,
                               v1::Result result) = 0;

  std::shared_ptr<const v1::Provenance> provenance_;
  uint32_t sent_ = 0;
};

// Answers any request that has a Handler, on the calling thread.
absl::Status Handle(Engine& engine, const google::protobuf::Message& request, Call& call);

v1::ListModelsResponse ListModels(Engine& engine);

// A constant of this type, beside the function, is all that the transports need for a new call.
class Handler {
 public:
  template <typename Request>
  explicit Handler(absl::Status (*answer)(Engine&, const Request&, Call&)) noexcept
      : request_type_(&Request::descriptor),
        answer_([answer](Engine& engine, const google::protobuf::Message& request, Call& call) {
          return answer(engine, static_cast<const Request&>(request), call);
        }),
        earlier_(std::exchange(latest_, this)) {}

 private:
  friend absl::Status Handle(Engine& engine, const google::protobuf::Message& request, Call& call);

  static inline const Handler* latest_ = nullptr;

  const google::protobuf::Descriptor* (*request_type_)();
  std::function<absl::Status(Engine&, const google::protobuf::Message&, Call&)> answer_;
  const Handler* earlier_;
};

template <typename Request>
absl::StatusOr<std::vector<std::string_view>> SequencesOf(const Request& request,
                                                          const Engine& engine) {
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(request.sequences_size(), 0));
  return std::vector<std::string_view>(request.sequences().begin(), request.sequences().end());
}

}  // namespace plume

#pragma once

#include <grpcpp/support/sync_stream.h>

#include <utility>

#include "server/engine.h"
#include "server/results.h"

namespace plume {

// A call's reply: the provenance, then a result or an error for each input, numbered as they come.
template <typename Response>
class ResultStream {
 public:
  ResultStream(grpc::ServerWriter<Response>& writer, v1::Provenance provenance) : writer_(writer) {
    *next_.mutable_provenance() = std::move(provenance);
  }

  absl::Status Send(absl::StatusOr<v1::Result> outcome) {
    v1::Result result;
    if (outcome.ok()) {
      result = *std::move(outcome);
    } else {
      *result.mutable_error() = ToError(outcome.status());
    }
    result.set_index(index_++);
    return SendInParts(std::move(result), [&](v1::Result part) {
      *next_.mutable_result() = std::move(part);
      return UnlessCancelled(!writer_.Write(std::exchange(next_, {})));
    });
  }

 private:
  grpc::ServerWriter<Response>& writer_;
  Response next_;
  uint32_t index_ = 0;
};

}  // namespace plume

#pragma once

#include <grpcpp/server_context.h>

#include <map>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"

namespace plume {

// The calls that wait for their clients to send or to read. They may do so for as long as nobody
// else needs their places. Thread-safe.
class Stalls {
 public:
  explicit Stalls(absl::Duration patience) : patience_(patience) {}

  // Runs a read or a write of this call, and returns its result.
  bool During(grpc::ServerContext& context, absl::FunctionRef<bool()> transfer);

  // Cancels those that have waited too long over one message.
  void MakeRoom();

 private:
  const absl::Duration patience_;
  std::mutex mutex_;
  std::map<grpc::ServerContext*, absl::Time> since_;
};

}  // namespace plume

#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/rpc/service.h"

namespace plume {

// Gets a reply for each sequence, in order, as Service::Call does. It runs on several threads at
// once.
using BatchCall = std::function<absl::Status(std::span<const std::string> sequences, OnReply,
                                             const std::stop_token&)>;

// Calls with copies of `request`, to which it adds the inputs: sequences, or serialised messages.
// All three must outlive the result.
BatchCall CallWith(const Service& service, const google::protobuf::Message& request,
                   OnProgress on_progress);

// Sends the unanswered sequences again when a server is gone or busy, backing off, until none has
// been answered for `patience`. A call that is too large for the server is split.
BatchCall WithRetries(BatchCall call, absl::Duration patience);

}  // namespace plume

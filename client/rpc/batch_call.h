#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "absl/log/check.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/rpc/client.h"

namespace plume {

// Gets a reply for each sequence, in order, as Client::Call does. It runs on several threads at
// once.
using BatchCall = std::function<absl::Status(std::span<const std::string> sequences,
                                             Client::OnReply, const std::stop_token&)>;

template <typename Request>
void AddInputs(std::span<const std::string> sequences, Request& request) {
  request.mutable_sequences()->Add(sequences.begin(), sequences.end());
}

inline void AddInputs(std::span<const std::string> backbones,
                      v1::TokenizeStructureRequest& request) {
  for (const std::string& backbone : backbones)
    CHECK(request.add_backbones()->ParseFromString(backbone));
}

// Calls with copies of `request`, which has no sequences yet. `client` must outlive the result.
template <typename Request>
BatchCall CallWith(const Client& client, const Request& request) {
  return [&client, request](std::span<const std::string> sequences, Client::OnReply on_reply,
                            const std::stop_token& stop) {
    Request batch = request;
    AddInputs(sequences, batch);
    grpc::ClientContext context;
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    return client.Call(context, batch, on_reply);
  };
}

// Sends the unanswered sequences again when a server is gone or busy, backing off, until none has
// been answered for `patience`. A call that is too large for the server is split.
BatchCall WithRetries(BatchCall call, absl::Duration patience);

}  // namespace plume

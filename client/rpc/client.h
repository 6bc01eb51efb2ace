#pragma once

#include <grpcpp/client_context.h>

#include <utility>

#include "client/rpc/connection.h"
#include "client/rpc/service.h"

namespace plume {

// Calls servers over gRPC.
class Client final : public Service {
 public:
  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  size_t replicas() const override { return connection_.replicas; }

  // Says which servers were tried if none answers.
  absl::StatusOr<v1::ListModelsResponse> ListModels() const override;

  absl::Status Call(const google::protobuf::Message& request, OnReply on_reply,
                    OnProgress on_progress, const std::stop_token& stop) const override;

  // The same, for a caller who sets a deadline.
  absl::Status Call(grpc::ClientContext& context, const google::protobuf::Message& request,
                    OnReply on_reply, OnProgress on_progress = IgnoreProgress) const;

 private:
  grpc::ClientContext* WithToken(grpc::ClientContext& context) const;

  Connection connection_;
};

}  // namespace plume

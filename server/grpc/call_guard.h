#pragma once

#include <grpcpp/server_context.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/metrics.h"

namespace plume {

// What every call but a probe goes through: the bearer token, metrics, and gRPC's status.
class CallGuard {
 public:
  // An empty token lets everyone in.
  CallGuard(std::string token, Metrics& metrics) : token_(std::move(token)), metrics_(metrics) {}

  grpc::Status Pass(const char* method, const grpc::ServerContext& context,
                    absl::FunctionRef<absl::Status()> answer) const;

 private:
  bool HasToken(const grpc::ServerContext& context) const;

  std::string token_;
  Metrics& metrics_;
};

}  // namespace plume

#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>

#include <memory>
#include <vector>

#include "server/grpc/inference_service.h"
#include "server/grpc/plume_service.h"
#include "server/options.h"

namespace plume {

// The gRPC services with health and reflection, and the port for health alone.
class GrpcListener {
 public:
  // All three must outlive it.
  GrpcListener(Engine& engine, const InferenceProtocol& protocol, Gate& gate)
      : guard_(gate), service_(engine, guard_), tensors_(protocol, guard_) {}
  ~GrpcListener();

  absl::Status Listen(const ServerOptions& options,
                      const std::shared_ptr<grpc::ServerCredentials>& credentials,
                      size_t most_threads);
  void SetNotReady();

  int port() const { return port_; }
  int health_port() const { return health_port_; }

 private:
  CallGuard guard_;
  PlumeService service_;
  InferenceService tensors_;
  std::vector<std::unique_ptr<grpc::Server>> servers_;
  int port_ = 0;
  int health_port_ = 0;
};

}  // namespace plume

#pragma once

#include <grpcpp/impl/service_type.h>

#include <deque>
#include <string>

#include "core/engine/engine.h"
#include "server/grpc/call_guard.h"

namespace plume {

// Every call of plume.v1, as its descriptor lists them. Each runs on a gRPC thread of its own,
// which waits while the workers compute.
class PlumeService final : public grpc::Service {
 public:
  // Both must outlive the service.
  PlumeService(Engine& engine, CallGuard& guard);

 private:
  std::deque<std::string> paths_;  // gRPC keeps only pointers.
};

}  // namespace plume

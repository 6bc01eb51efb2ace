#pragma once

#include <grpcpp/channel.h>

#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace plume {

struct RemoteOptions {
  std::string servers;  // HOST:PORT, or several with commas between.
  bool tls = false;     // Implied by any of the next three, which are paths.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string token_file;
};

struct Connection {
  std::shared_ptr<grpc::Channel> channel;
  std::string token;
  size_t replicas = 1;
  std::string servers;  // As the user gave them.
};

// Calls go round all addresses of all the names. Nothing is sent yet.
absl::StatusOr<Connection> ConnectTo(const RemoteOptions& options);

// Asks gRPC's standard health service. OK only if the server is ready.
absl::Status CheckHealth(const Connection& connection);

}  // namespace plume

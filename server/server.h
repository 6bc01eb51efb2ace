#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/options.h"

namespace plume {

// A running server: an engine, and the transports that lead to it.
class Server {
 public:
  // HOST:PORT, with the port that was picked if 0 was asked for. Empty where nothing listens.
  struct Addresses {
    std::string service;
    std::string health;
    std::string metrics;
    std::string http;
  };

  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Reports itself not ready, refuses new calls, and waits for those that it admitted.
  ~Server();

  std::string instruction_set() const;
  const Addresses& addresses() const { return addresses_; }

 private:
  struct Parts;

  explicit Server(std::unique_ptr<Parts> parts);

  absl::Status Listen(const ServerOptions& options,
                      const std::shared_ptr<grpc::ServerCredentials>& credentials);

  std::unique_ptr<Parts> parts_;
  Addresses addresses_;
};

}  // namespace plume

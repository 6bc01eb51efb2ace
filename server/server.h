#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/options.h"

namespace plume {

// A running server: compute threads, models, and the gRPC services with health and reflection.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Takes no new calls, and waits for those in progress.
  ~Server();

  // HOST:PORT, with the port that was picked if 0 was asked for.
  const std::string& address() const { return address_; }

  // Reaches the same services without a socket.
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

 private:
  struct Parts;

  Server(std::unique_ptr<Parts> parts, std::string address);

  std::unique_ptr<Parts> parts_;
  std::string address_;
};

}  // namespace plume

#pragma once

#include <memory>
#include <thread>

#include "absl/status/statusor.h"
#include "server/guard/gate.h"
#include "server/http/route.h"
#include "server/options.h"

namespace httplib {
class Server;
}

namespace plume::http {

// Serves routes over HTTP/1.1 at `options.http`, with a thread for each connection.
class Listener {
 public:
  // `gate` must outlive it.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const ServerOptions& options,
                                                         Routes routes, Gate& gate,
                                                         size_t most_threads);

  // Waits for the replies that are on their way.
  ~Listener();

  int port() const { return port_; }

 private:
  Listener() = default;

  Routes routes_;
  std::unique_ptr<httplib::Server> server_;
  std::jthread accepting_;
  int port_ = 0;
};

}  // namespace plume::http

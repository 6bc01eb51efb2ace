#pragma once

#include <string>

#include "core/engine/options.h"

namespace plume {

inline constexpr const char* kDefaultAddress = "127.0.0.1:50051";

// Each is the path of a file, or empty.
struct SecurityOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
};

struct ServerOptions {
  EngineOptions engine;
  std::string listen = kDefaultAddress;
  std::string health_listen;  // A second port, with health alone and never TLS.
  std::string metrics_listen;
  std::string http;
  SecurityOptions security;
  size_t stall_seconds = 10;  // After which a client that does not send or read may lose its place.
};

inline absl::Status CannotListenOn(const std::string& address) {
  return absl::UnavailableError(
      "cannot listen on " + address +
      "; the port is taken, the host is not this one, or a TLS key does not fit");
}

}  // namespace plume

#include "client/rpc/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/secret_file.h"
#include "core/base/status.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace plume {
namespace {

// Each as IP:PORT, with IPv6 in brackets.
struct Addresses {
  std::vector<std::string> v4;
  std::vector<std::string> v6;
};

bool IsThisMachine(std::string_view address) {
  return std::ranges::any_of(std::array{"127.", "0.0.0.0:", "[::1]", "[::]", "[::ffff:127."},
                             [&](const char* start) { return address.starts_with(start); });
}

absl::StatusOr<Addresses> Resolve(std::string_view server) {
  const size_t colon = server.rfind(':');
  uint32_t port = 0;
  if (colon == std::string_view::npos || !absl::SimpleAtoi(server.substr(colon + 1), &port) ||
      port > UINT16_MAX) {
    return InvalidArgument("server '", server, "' is not HOST:PORT");
  }
  const std::string host(absl::StripSuffix(absl::StripPrefix(server.substr(0, colon), "["), "]"));
  const addrinfo wanted = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &wanted, &found); error != 0) {
    return absl::UnavailableError(absl::StrCat("cannot look up ", host, ": ", gai_strerror(error)));
  }
  const absl::Cleanup release = [found] { freeaddrinfo(found); };
  Addresses addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    char ip[NI_MAXHOST] = {};
    getnameinfo(each->ai_addr, each->ai_addrlen, ip, sizeof(ip), nullptr, 0, NI_NUMERICHOST);
    if (each->ai_family == AF_INET) addresses.v4.push_back(absl::StrCat(ip, ":", port));
    if (each->ai_family == AF_INET6) addresses.v6.push_back(absl::StrCat("[", ip, "]:", port));
  }
  return addresses;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const RemoteOptions& options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return InvalidArgument("a client certificate needs both --tls-cert and --tls-key");
  }
  if (!options.tls && options.tls_ca.empty() && options.tls_cert.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions tls;
  PLUME_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(options.tls_ca));
  PLUME_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem(options.tls_cert));
  PLUME_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem(options.tls_key));
  return grpc::SslCredentials(tls);
}

}  // namespace

absl::StatusOr<Connection> ConnectTo(const RemoteOptions& options) {
  const std::vector<std::string> servers = absl::StrSplit(options.servers, ',');
  Addresses all;
  bool all_have_v4 = true;
  for (const std::string& server : servers) {
    PLUME_ASSIGN_OR_RETURN(const Addresses addresses, Resolve(absl::StripAsciiWhitespace(server)));
    all.v4.insert(all.v4.end(), addresses.v4.begin(), addresses.v4.end());
    all.v6.insert(all.v6.end(), addresses.v6.begin(), addresses.v6.end());
    all_have_v4 &= !addresses.v4.empty();
  }
  const std::vector<std::string>& chosen = all_have_v4 ? all.v4 : all.v6;
  if (chosen.size() < servers.size()) {
    return InvalidArgument("the servers ", options.servers, " must be all IPv4 or all IPv6");
  }

  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 5'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC would send even these to https_proxy, where they mean another machine.
  if (std::ranges::all_of(chosen, IsThisMachine)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC looks one name up again when a server goes away. A list it takes only as fixed addresses.
  std::string target = "dns:///" + servers.front();
  if (servers.size() > 1) {
    target = absl::StrCat(all_have_v4 ? "ipv4:" : "ipv6:", absl::StrJoin(chosen, ","));
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, servers.front());
  }
  PLUME_ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  PLUME_ASSIGN_OR_RETURN(std::string token, ReadToken(options.token_file));
  return Connection{grpc::CreateCustomChannel(target, credentials, arguments), std::move(token),
                    chosen.size(), options.servers};
}

absl::Status CheckHealth(const Connection& connection) {
  namespace health = grpc::health::v1;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(5));
  health::HealthCheckResponse response;
  const grpc::Status status =
      health::Health::NewStub(connection.channel)->Check(&context, {}, &response);
  if (!status.ok()) return absl::UnavailableError(status.error_message());
  if (response.status() == health::HealthCheckResponse::SERVING) return absl::OkStatus();
  return absl::UnavailableError("the server is not ready");
}

}  // namespace plume

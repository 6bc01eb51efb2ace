#include "server/grpc/security.h"

#include <arpa/inet.h>

#include "core/base/secret_file.h"
#include "core/base/status.h"

namespace plume {
namespace {

bool IsLoopback(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr ip = {};
  return host == "localhost" || host == "[::1]" || host == "unix" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 && host.starts_with("127."));
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> LoadCredentials(
    const SecurityOptions& options) {
  if (options.tls_cert.empty() && options.tls_key.empty() && options.tls_client_ca.empty()) {
    return grpc::InsecureServerCredentials();
  }
  if (options.tls_cert.empty() || options.tls_key.empty()) {
    return InvalidArgument("TLS needs both --tls-cert and --tls-key");
  }
  grpc::SslServerCredentialsOptions tls(
      options.tls_client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  auto& identity = tls.pem_key_cert_pairs.emplace_back();
  PLUME_ASSIGN_OR_RETURN(identity.cert_chain, ReadPem(options.tls_cert));
  PLUME_ASSIGN_OR_RETURN(identity.private_key, ReadPem(options.tls_key));
  PLUME_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(options.tls_client_ca));
  return grpc::SslServerCredentials(tls);
}

std::string ExposureWarning(const ServerOptions& options) {
  const bool local =
      IsLoopback(options.listen) && (options.http.empty() || IsLoopback(options.http));
  if (local || !options.security.tls_cert.empty()) return "";
  return options.security.token_file.empty()
             ? "listening beyond loopback with neither TLS nor a token: anyone who can reach the "
               "port can use the server, and sequences travel unencrypted"
             : "listening beyond loopback without TLS: the token and sequences travel unencrypted";
}

}  // namespace plume

#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/options.h"

namespace plume {

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> LoadCredentials(
    const SecurityOptions& options);

// What an operator should be told about who can reach the server. Empty if nothing.
std::string ExposureWarning(const ServerOptions& options);

}  // namespace plume

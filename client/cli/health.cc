// plume health

#include <iostream>

#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "core/base/status.h"
#include "server/options.h"

namespace plume {
namespace {

Action DefineHealth(CLI::App& command) {
  auto remote = std::make_shared<RemoteOptions>();
  AddRemoteFlags(command, *remote, "The server to ask")->default_val(kDefaultAddress);
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const Connection connection, ConnectTo(*remote));
    PLUME_RETURN_IF_ERROR(CheckHealth(connection));
    std::cout << "ready\n";
    return absl::OkStatus();
  };
}

const Command kHealth("health", "Succeed if a running server is ready", DefineHealth);

}  // namespace
}  // namespace plume

// plume models

#include <iostream>

#include "absl/strings/str_format.h"
#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/rpc/client.h"
#include "core/base/status.h"
#include "server/options.h"

namespace plume {
namespace {

Action DefineModels(CLI::App& command) {
  auto remote = std::make_shared<RemoteOptions>();
  AddRemoteFlags(command, *remote, "The server to ask")->default_val(kDefaultAddress);
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const Connection connection, ConnectTo(*remote));
    PLUME_ASSIGN_OR_RETURN(const v1::ListModelsResponse listed, Client(connection).ListModels());
    std::cout << "name\tlayers\twidth\trevision\n";
    for (const v1::Model& model : listed.models()) {
      std::cout << absl::StreamFormat("%s\t%d\t%d\t%s\n", model.name(), model.layers(),
                                      model.width(), model.revision());
    }
    return absl::OkStatus();
  };
}

const Command kModels("models", "List a running server's models", DefineModels);

}  // namespace
}  // namespace plume

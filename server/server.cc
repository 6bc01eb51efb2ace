#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/cpu_count.h"
#include "core/base/status.h"
#include "core/kernels/instruction_sets.h"
#include "server/plume_service.h"

namespace plume {
namespace {

// gRPC would take a missing port for 443, and wrap one that is too large.
absl::Status CheckAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon != std::string::npos && colon > 0 &&
      absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= UINT16_MAX) {
    return absl::OkStatus();
  }
  return InvalidArgument("cannot listen on '", address, "'; give HOST:PORT, as in 127.0.0.1:50051");
}

}  // namespace

// Each part uses those above it.
struct Server::Parts {
  explicit Parts(const ServerOptions& options)
      : pool(options.threads > 0 ? options.threads : AvailableCpus()),
        scheduler(options.batch_tokens),
        service(models, scheduler, options.limits) {}

  ThreadPool pool;
  Models models;
  Scheduler scheduler;
  PlumeService service;
  std::unique_ptr<grpc::Server> grpc;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  if (!options.listen.empty()) PLUME_RETURN_IF_ERROR(CheckAddress(options.listen));
  if (!options.instruction_set.empty()) {
    PLUME_RETURN_IF_ERROR(UseInstructionSet(options.instruction_set));
  }
  auto parts = std::make_unique<Parts>(options);
  PLUME_ASSIGN_OR_RETURN(
      parts->models, Models::Load(options.models.empty() ? std::vector<std::string>{kDefaultModel}
                                                         : options.models,
                                  parts->pool));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.RegisterService(&parts->service);
  // Otherwise a second server on the same port would quietly take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  int port = 0;
  if (!options.listen.empty()) {
    builder.AddListeningPort(options.listen, grpc::InsecureServerCredentials(), &port);
  }
  parts->grpc = builder.BuildAndStart();
  if (parts->grpc == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", options.listen,
                                               "; the port is taken, or the host is not this one"));
  }
  parts->grpc->GetHealthCheckService()->SetServingStatus(v1::PlumeService::service_full_name(),
                                                         true);
  const std::string host = options.listen.substr(0, options.listen.rfind(':'));
  return std::unique_ptr<Server>(
      new Server(std::move(parts), host.empty() ? "" : absl::StrCat(host, ":", port)));
}

Server::Server(std::unique_ptr<Parts> parts, std::string address)
    : parts_(std::move(parts)), address_(std::move(address)) {}

Server::~Server() { parts_->grpc->Shutdown(); }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() const {
  return parts_->grpc->InProcessChannel({});
}

}  // namespace plume

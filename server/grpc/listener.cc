#include "server/grpc/listener.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>

#include <chrono>
#include <utility>

#include "core/base/status.h"
#include "grpc/health/v1/health.pb.h"
#include "proto/api.h"

namespace plume {
namespace {

// Adds health and reflection to the builder's services, and fills in the port.
absl::StatusOr<std::unique_ptr<grpc::Server>> Build(
    grpc::ServerBuilder& builder, const std::string& address, int& port,
    const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  // Otherwise a second server on the same port would quietly take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  if (!address.empty()) builder.AddListeningPort(address, credentials, &port);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return CannotListenOn(address);
  // Naming the last also links its descriptor, which reflection would not find otherwise.
  for (const std::string_view service :
       {PlumeApi().full_name(),
        std::string_view(inference::GRPCInferenceService::service_full_name()),
        grpc::health::v1::HealthCheckRequest::descriptor()->file()->service(0)->full_name()}) {
    server->GetHealthCheckService()->SetServingStatus(std::string(service), true);
  }
  return server;
}

}  // namespace

absl::Status GrpcListener::Listen(const ServerOptions& options,
                                  const std::shared_ptr<grpc::ServerCredentials>& credentials,
                                  size_t most_threads) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.RegisterService(&service_).RegisterService(&tensors_);
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(options.engine.call_limits.max_message_mib << 20U));
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(static_cast<int>(most_threads)));
  // With the default of two idle threads, most calls of a busy server would start and end one.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  // A client whose machine has vanished closes nothing.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  // Clients ping during long calls, to notice a machine that has vanished.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  PLUME_ASSIGN_OR_RETURN(auto main, Build(builder, options.listen, port_, credentials));
  servers_.push_back(std::move(main));

  if (!options.health_listen.empty()) {
    grpc::ServerBuilder health_only;
    PLUME_ASSIGN_OR_RETURN(auto health, Build(health_only, options.health_listen, health_port_,
                                              grpc::InsecureServerCredentials()));
    servers_.push_back(std::move(health));
  }
  return absl::OkStatus();
}

void GrpcListener::SetNotReady() {
  for (const auto& server : servers_) server->GetHealthCheckService()->Shutdown();
}

GrpcListener::~GrpcListener() {
  // The last replies need time to leave, but a health watch would stay for ever.
  const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(30);
  for (const auto& server : servers_) server->Shutdown(deadline);
}

}  // namespace plume

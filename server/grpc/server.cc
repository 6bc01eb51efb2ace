#include "server/grpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>

#include <chrono>
#include <future>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/secret_file.h"
#include "core/base/status.h"
#include "core/tasks/catalogue.h"
#include "grpc/health/v1/health.pb.h"
#include "proto/api.h"
#include "server/grpc/loss_alarm.h"
#include "server/grpc/plume_service.h"
#include "server/grpc/security.h"
#include "server/tensors/inference_service.h"

namespace plume {
namespace {

// Threads beyond those of the admitted calls: half for calls that are sending their requests or
// reading their replies, and half to refuse the others and answer probes.
constexpr size_t kSpareThreads = 128;

// gRPC would take a missing port for 443, and wrap one that is too large.
absl::Status CheckAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (address.empty() ||
      (colon != std::string::npos && colon > 0 &&
       absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= UINT16_MAX)) {
    return absl::OkStatus();
  }
  return InvalidArgument("cannot listen on '", address, "'; give HOST:PORT, as in 127.0.0.1:50051");
}

std::string WithPort(const std::string& address, int port) {
  return address.empty() ? "" : absl::StrCat(address.substr(0, address.rfind(':')), ":", port);
}

// Adds health and reflection to the builder's services, and fills in the port of `address`.
absl::StatusOr<std::unique_ptr<grpc::Server>> Build(
    grpc::ServerBuilder& builder, std::string& address,
    const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  // Otherwise a second server on the same port would quietly take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  int port = 0;
  if (!address.empty()) builder.AddListeningPort(address, credentials, &port);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address,
                     "; the port is taken, the host is not this one, or a TLS key does not fit"));
  }
  // Naming the last also links its descriptor, which reflection would not find otherwise.
  for (const std::string_view service :
       {PlumeApi().full_name(),
        std::string_view(inference::GRPCInferenceService::service_full_name()),
        grpc::health::v1::HealthCheckRequest::descriptor()->file()->service(0)->full_name()}) {
    server->GetHealthCheckService()->SetServingStatus(std::string(service), true);
  }
  address = WithPort(address, port);
  return server;
}

}  // namespace

// Each part uses those above it.
struct Server::Parts {
  Parts(std::unique_ptr<Metrics> observer, std::unique_ptr<Engine> started, std::string token,
        const ServerOptions& options)
      : metrics(std::move(observer)),
        engine(std::move(started)),
        guard(std::move(token), options.engine.admission.max_calls + kSpareThreads / 2,
              absl::Seconds(options.stall_seconds), *metrics),
        service(*engine, guard),
        tensors(*engine, guard) {}

  void SetNotReady() {
    tensors.SetNotReady();
    for (const auto& listener : listeners) listener->GetHealthCheckService()->Shutdown();
  }

  std::unique_ptr<Metrics> metrics;
  std::unique_ptr<Engine> engine;
  CallGuard guard;
  PlumeService service;
  InferenceService tensors;
  std::shared_ptr<LossAlarm> alarm;
  std::vector<std::unique_ptr<grpc::Server>> listeners;  // The first has the services.
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  for (const std::string& address :
       {options.listen, options.health_listen, options.metrics_listen}) {
    PLUME_RETURN_IF_ERROR(CheckAddress(address));
  }
  PLUME_ASSIGN_OR_RETURN(const auto credentials, LoadCredentials(options.security));
  PLUME_ASSIGN_OR_RETURN(std::string token, ReadToken(options.security.token_file));
  auto metrics = std::make_unique<Metrics>();
  const auto alarm = std::make_shared<LossAlarm>();
  EngineOptions watched = options.engine;
  watched.on_device_lost = [alarm](const absl::Status& why) { alarm->Ring(why); };
  PLUME_ASSIGN_OR_RETURN(auto engine, Engine::Start(watched, AllTasks(), metrics.get()));
  auto parts =
      std::make_unique<Parts>(std::move(metrics), std::move(engine), std::move(token), options);
  parts->alarm = alarm;
  std::unique_ptr<Server> server(new Server(std::move(parts)));
  PLUME_RETURN_IF_ERROR(server->Listen(options, credentials));
  alarm->SetAction([&parts = *server->parts_](const absl::Status& why) {
    parts.SetNotReady();
    parts.engine->options().reporter.say(absl::StrCat("No longer ready: ", why.message()));
  });
  return server;
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

absl::Status Server::Listen(const ServerOptions& options,
                            const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  addresses_ = {.service = options.listen, .health = options.health_listen};
  if (!options.metrics_listen.empty()) {
    PLUME_ASSIGN_OR_RETURN(const int port, parts_->metrics->Expose(options.metrics_listen));
    addresses_.metrics = WithPort(options.metrics_listen, port);
  }

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.RegisterService(&parts_->service).RegisterService(&parts_->tensors);
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(options.engine.call_limits.max_message_mib << 20U));
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(
      static_cast<int>(options.engine.admission.max_calls + kSpareThreads)));
  // A client whose machine has vanished closes nothing.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  // Clients ping during long calls, to notice a machine that has vanished.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  PLUME_ASSIGN_OR_RETURN(auto main, Build(builder, addresses_.service, credentials));
  parts_->listeners.push_back(std::move(main));

  if (!options.health_listen.empty()) {
    grpc::ServerBuilder health_only;
    PLUME_ASSIGN_OR_RETURN(
        auto health, Build(health_only, addresses_.health, grpc::InsecureServerCredentials()));
    parts_->listeners.push_back(std::move(health));
  }
  return absl::OkStatus();
}

std::string Server::instruction_set() const { return parts_->engine->instruction_set(); }

Server::~Server() {
  parts_->alarm->SetAction(nullptr);
  parts_->SetNotReady();
  const auto drained =
      std::async(std::launch::async, [this] { parts_->engine->admission().Drain(); });
  while (drained.wait_for(std::chrono::seconds(1)) == std::future_status::timeout)
    parts_->guard.stalls().MakeRoom();
  // The last replies need time to leave, but a health watch would stay for ever.
  const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(30);
  for (const auto& listener : parts_->listeners) listener->Shutdown(deadline);
}

}  // namespace plume

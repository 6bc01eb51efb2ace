#include "server/server.h"

#include <chrono>
#include <future>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/secret_file.h"
#include "core/base/status.h"
#include "core/tasks/catalogue.h"
#include "server/grpc/listener.h"
#include "server/grpc/security.h"
#include "server/http/listener.h"
#include "server/http/routes.h"
#include "server/loss_alarm.h"

namespace plume {
namespace {

// Threads beyond those of the admitted calls: half for calls that are sending their requests or
// reading their replies, and half to refuse the others and answer probes.
constexpr size_t kSpareThreads = 128;

// Over HTTP, a connection keeps its thread for a few seconds between requests.
constexpr size_t kIdleConnections = 512;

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

}  // namespace

// Each part uses those above it.
struct Server::Parts {
  Parts(std::unique_ptr<Metrics> observer, std::unique_ptr<Engine> started, std::string token,
        const ServerOptions& options)
      : metrics(std::move(observer)),
        engine(std::move(started)),
        gate(std::move(token), options.engine.admission.max_calls + kSpareThreads / 2,
             absl::Seconds(options.stall_seconds), *metrics),
        tensors(*engine),
        grpc(*engine, tensors, gate) {}

  void SetNotReady() {
    tensors.SetNotReady();
    grpc.SetNotReady();
  }

  std::unique_ptr<Metrics> metrics;
  std::unique_ptr<Engine> engine;
  Gate gate;
  InferenceProtocol tensors;
  std::shared_ptr<LossAlarm> alarm;
  GrpcListener grpc;
  std::unique_ptr<http::Listener> http;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  for (const std::string& address :
       {options.listen, options.health_listen, options.metrics_listen, options.http}) {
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
  const size_t most_threads = options.engine.admission.max_calls + kSpareThreads;
  if (!options.metrics_listen.empty()) {
    PLUME_ASSIGN_OR_RETURN(const int port, parts_->metrics->Expose(options.metrics_listen));
    addresses_.metrics = WithPort(options.metrics_listen, port);
  }

  PLUME_RETURN_IF_ERROR(parts_->grpc.Listen(options, credentials, most_threads));
  addresses_.service = WithPort(options.listen, parts_->grpc.port());
  addresses_.health = WithPort(options.health_listen, parts_->grpc.health_port());
  if (options.http.empty()) return absl::OkStatus();
  PLUME_ASSIGN_OR_RETURN(
      parts_->http,
      http::Listener::Start(options, http::AllRoutes(*parts_->engine, parts_->tensors),
                            parts_->gate, most_threads + kIdleConnections));
  addresses_.http = WithPort(options.http, parts_->http->port());
  return absl::OkStatus();
}

std::string Server::instruction_set() const { return parts_->engine->instruction_set(); }

Server::~Server() {
  parts_->alarm->SetAction(nullptr);
  parts_->SetNotReady();
  const auto drained =
      std::async(std::launch::async, [this] { parts_->engine->admission().Drain(); });
  while (drained.wait_for(std::chrono::seconds(1)) == std::future_status::timeout)
    parts_->gate.stalls().MakeRoom();
}

}  // namespace plume

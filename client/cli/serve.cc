// plume serve, and plume-server

#include "client/cli/serve.h"

#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/flags/engine_flags.h"
#include "core/base/status.h"
#include "core/base/stop_signals.h"
#include "server/grpc/security.h"
#include "server/server.h"

namespace plume {
namespace {

absl::Status Serve(const ServerOptions& options) {
  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  if (const std::string warning = ExposureWarning(options); !warning.empty()) {
    std::cerr << "Warning: " << warning << '\n';
  }
  AwaitStopSignal([&] {
    const Server::Addresses& addresses = server->addresses();
    if (!addresses.health.empty()) std::cerr << "Health on " << addresses.health << '\n';
    if (!addresses.metrics.empty()) std::cerr << "Metrics on " << addresses.metrics << '\n';
    if (!addresses.http.empty()) {
      std::cerr << "HTTP on " << addresses.http
                << (options.security.tls_cert.empty() ? "\n" : " with TLS\n");
    }
    std::cerr << absl::StrCat("Listening on ", addresses.service, " (", server->instruction_set(),
                              ")\n");
  });
  std::cerr << "Finishing the calls in progress\n";
  return absl::OkStatus();
}

CLI::App* AddLimitFlags(CLI::App& command, ServerOptions& server) {
  EngineOptions& options = server.engine;
  CLI::App& group = *command.add_option_group("Limits");
  CallLimits& call = options.call_limits;
  AddSize(group, "--max-call-sequences", call.max_sequences, kMillion, "Sequences in one call");
  AddSize(group, "--max-call-residues", call.max_residues, 1000 * kMillion, "Residues in one call");
  AddSize(group, "--max-message-mib", call.max_message_mib, 2000, "A request, or a tensor reply");
  AddSize(group, "--max-calls", options.admission.max_calls, 10'000, "Calls in progress");
  AddSize(group, "--max-queue-tokens", options.admission.max_queue_tokens, 1000 * kMillion,
          "Tokens that the calls in progress may have waiting (default: 65536 or more)");
  AddSize(group, "--stall-seconds", server.stall_seconds, kMillion,
          "When full or stopping, cancel calls whose clients neither send nor read for so long");
  return &group;
}

CLI::App* AddSecurityFlags(CLI::App& command, SecurityOptions& options) {
  CLI::App* group = command.add_option_group("Security");
  group->add_option("--tls-cert", options.tls_cert, "The server's certificate chain, as PEM");
  group->add_option("--tls-key", options.tls_key, "Its private key, as PEM");
  group->add_option("--tls-client-ca", options.tls_client_ca,
                    "Require client certificates signed by these");
  group->add_option("--token-file", options.token_file, "Require this file's bearer token");
  return group;
}

// --max-calls becomes PLUME_MAX_CALLS.
std::vector<const CLI::Option*> AllowVariables(std::initializer_list<CLI::App*> groups) {
  std::vector<const CLI::Option*> flags;
  for (CLI::App* group : groups) {
    for (CLI::Option* flag : group->get_options()) {
      const std::string& name = flag->get_single_name();
      if (name == "help" || name == "version") continue;
      flags.push_back(
          flag->envname("PLUME_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}))));
    }
  }
  return flags;
}

// CLI11 passes over a variable whose value it refuses, which would leave a limit at its default.
absl::Status CheckVariables(const std::vector<const CLI::Option*>& flags) {
  for (const CLI::Option* flag : flags) {
    const char* value = std::getenv(flag->get_envname().c_str());
    if (value == nullptr || *value == '\0' || !flag->empty()) continue;
    return InvalidArgument(flag->get_envname(), "=", value, " is not a value that ",
                           flag->get_name(), " accepts");
  }
  return absl::OkStatus();
}

const Command kServe("serve", "Serve models over gRPC and HTTP", DefineServe);

}  // namespace

Action DefineServe(CLI::App& command) {
  auto options = std::make_shared<ServerOptions>();
  options->engine.warm_up = true;
  command
      .add_option("-m,--model", options->engine.models,
                  "A hub id[@revision] or a folder; repeatable")
      ->delimiter(',')
      ->default_str(kDefaultModel);
  command.add_option("--head", options->engine.heads, "A fitted head's folder; repeatable")
      ->delimiter(',');
  command.add_option("--listen", options->listen, "Where to listen; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->default_val(kDefaultAddress);
  command
      .add_option("--health-listen", options->health_listen, "A port for health alone, without TLS")
      ->type_name("HOST:PORT");
  command.add_option("--metrics-listen", options->metrics_listen, "A port for Prometheus")
      ->type_name("HOST:PORT");
  command.add_option("--http", options->http, "A port for HTTP and JSON, with a page to try them")
      ->type_name("HOST:PORT");
  const auto flags = AllowVariables({&command, AddComputeFlags(command, options->engine),
                                     AddLimitFlags(command, *options),
                                     AddSecurityFlags(command, options->security)});
  return [options, flags] {
    PLUME_RETURN_IF_ERROR(CheckVariables(flags));
    return Serve(*options);
  };
}

}  // namespace plume

#include "server/commands.h"

#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/backend/cpu/kernels/instruction_sets.h"
#include "core/base/status.h"
#include "core/base/stop_signals.h"
#include "core/checkpoints/model_files.h"
#include "server/grpc/security.h"
#include "server/grpc/server.h"
#include "server/progress_bar.h"

namespace plume {
namespace {

constexpr size_t kMillion = 1'000'000;

absl::Status Serve(const ServerOptions& options) {
  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  if (const std::string warning = ExposureWarning(options); !warning.empty()) {
    std::cerr << "Warning: " << warning << '\n';
  }
  AwaitStopSignal([&] {
    const Server::Addresses& addresses = server->addresses();
    if (!addresses.health.empty()) std::cerr << "Health on " << addresses.health << '\n';
    if (!addresses.metrics.empty()) std::cerr << "Metrics on " << addresses.metrics << '\n';
    std::cerr << absl::StrCat("Listening on ", addresses.service, " (", CurrentInstructionSet(),
                              ")\n");
  });
  std::cerr << "Finishing the calls in progress\n";
  return absl::OkStatus();
}

void AddSize(CLI::App& group, const char* name, size_t& value, size_t most, const char* help) {
  group.add_option(name, value, help)
      ->type_name("N")
      ->check(CLI::Range(size_t{1}, most).description(""))
      ->default_str(value == 0 ? "" : std::to_string(value));
}

CLI::App* AddLimitFlags(CLI::App& command, EngineOptions& options) {
  CLI::App& group = *command.add_option_group("Limits");
  CallLimits& call = options.call_limits;
  AddSize(group, "--max-call-sequences", call.max_sequences, kMillion, "Sequences in one call");
  AddSize(group, "--max-call-residues", call.max_residues, 1000 * kMillion, "Residues in one call");
  AddSize(group, "--max-message-mib", call.max_message_mib, 2000, "A request, or a tensor reply");
  AddSize(group, "--max-calls", options.admission.max_calls, 10'000, "Calls in progress");
  AddSize(group, "--max-queue-tokens", options.admission.max_queue_tokens, 1000 * kMillion,
          "Tokens that the calls in progress may have waiting (default: 65536 or more)");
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

}  // namespace

CLI::App* AddComputeFlags(CLI::App& command, EngineOptions& options) {
  options.reporter = TerminalReporter();
  CLI::App& group = *command.add_option_group("Computing");
  AddSize(group, "--threads", options.threads, 1024,
          "Compute threads (default: the CPUs available)");
  AddSize(group, "--workers", options.workers, 1024,
          "Groups of threads that each compute a batch (default: one for every two cores)");
  AddSize(group, "--batch-tokens", options.batch_tokens, kMillion,
          "Tokens packed into one batch (default: 1024)");
  AddSize(group, "--max-residues", options.limits.max_residues, kMillion, "The longest sequence");
  AddSize(group, "--max-result-mib", options.limits.max_result_mib, 2000,
          "The largest result for one sequence");
  const auto set_precision = [&options](const std::string& name) {
    options.precision = name == NameOf(Precision::kInt8) ? Precision::kInt8 : Precision::kFloat32;
  };
  group
      .add_option_function<std::string>("--precision", set_precision,
                                        "int8 is faster and less exact")
      ->check(CLI::IsMember({NameOf(Precision::kFloat32), NameOf(Precision::kInt8)}))
      ->default_str(NameOf(options.precision));
  group.add_option("--instruction-set", options.instruction_set,
                   "Kernels to use, such as AVX2 (default: the CPU's best)");
  return &group;
}

void AddFittingFlags(CLI::App& command, std::string& output, EngineOptions& options) {
  command.add_option("-o,--output", output, "The folder to write")->type_name("HEAD")->required();
  command.add_option("-m,--model", options.models[0], "A hub id[@revision] or a folder")
      ->capture_default_str();
  AddComputeFlags(command, options);
}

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
  const auto flags = AllowVariables({&command, AddComputeFlags(command, options->engine),
                                     AddLimitFlags(command, options->engine),
                                     AddSecurityFlags(command, options->security)});
  return [options, flags] {
    PLUME_RETURN_IF_ERROR(CheckVariables(flags));
    return Serve(*options);
  };
}

Action DefineDownload(CLI::App& command) {
  auto model = std::make_shared<std::string>();
  command.add_option("MODEL", *model, "A hub id[@revision]")->default_val(kDefaultModel);
  return [model]() -> absl::Status {
    HubOptions options = HubOptions::FromEnvironment();
    options.refresh = true;
    options.reporter = TerminalReporter();
    PLUME_ASSIGN_OR_RETURN(const ModelFiles files, FindModelFiles(*model, options));
    std::cout << files.folder.path.string() << '\n';
    return absl::OkStatus();
  };
}

}  // namespace plume

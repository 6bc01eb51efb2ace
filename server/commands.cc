#include "server/commands.h"

#include <iostream>
#include <memory>

#include "core/base/status.h"
#include "core/base/stop_signals.h"
#include "core/kernels/instruction_sets.h"
#include "server/models.h"
#include "server/server.h"

namespace plume {
namespace {

absl::Status Serve(const ServerOptions& options) {
  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  AwaitStopSignal([&] {
    std::cerr << "Listening on " << server->address() << " (" << CurrentInstructionSet() << ")\n";
  });
  std::cerr << "Finishing the calls in progress\n";
  return absl::OkStatus();
}

}  // namespace

CLI::App* AddComputeFlags(CLI::App& command, ServerOptions& options) {
  constexpr size_t kMillion = 1'000'000;
  CLI::App* group = command.add_option_group("Computing");
  const auto add_size = [&](const char* name, size_t& value, size_t most, const char* help) {
    return group->add_option(name, value, help)
        ->type_name("N")
        ->check(CLI::Range(size_t{1}, most).description(""));
  };
  add_size("--threads", options.threads, 1024, "Compute threads (default: the CPUs available)");
  add_size("--batch-tokens", options.batch_tokens, kMillion, "Tokens packed into one batch")
      ->capture_default_str();
  add_size("--max-residues", options.limits.max_residues, kMillion, "The longest sequence")
      ->capture_default_str();
  add_size("--max-result-mib", options.limits.max_result_mib, 2000,
           "The largest result for one sequence, in MiB")
      ->capture_default_str();
  group->add_option("--instruction-set", options.instruction_set,
                    "Kernels to use, such as AVX2 (default: the CPU's best)");
  return group;
}

Action DefineServe(CLI::App& command) {
  auto options = std::make_shared<ServerOptions>();
  command.add_option("-m,--model", options->models, "A hub id[@revision] or a folder; repeatable")
      ->default_str(kDefaultModel);
  command.add_option("--listen", options->listen, "Where to listen; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->default_val(kDefaultAddress);
  AddComputeFlags(command, *options);
  return [options] { return Serve(*options); };
}

Action DefineDownload(CLI::App& command) {
  auto model = std::make_shared<std::string>();
  command.add_option("MODEL", *model, "A hub id[@revision]")->default_val(kDefaultModel);
  return [model]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const std::filesystem::path folder, DownloadModel(*model));
    std::cout << folder.string() << '\n';
    return absl::OkStatus();
  };
}

}  // namespace plume

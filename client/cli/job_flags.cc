#include "client/cli/job_flags.h"

#include "client/flags/engine_flags.h"
#include "client/rpc/client.h"
#include "client/rpc/local_service.h"
#include "core/base/status.h"
#include "core/tasks/catalogue.h"

namespace plume {

CLI::Option* AddRemoteFlags(CLI::App& group, RemoteOptions& options, const char* help) {
  CLI::Option* server = group.add_option("--server", options.servers, help)->type_name("HOST:PORT");
  group.add_flag("--tls", options.tls, "Use TLS, trusting the system's certificates");
  group.add_option("--tls-ca", options.tls_ca, "Use TLS, trusting these certificates");
  group.add_option("--tls-cert", options.tls_cert, "A client certificate, for mutual TLS");
  group.add_option("--tls-key", options.tls_key, "Its private key");
  group.add_option("--token-file", options.token_file, "Send this file's bearer token");
  return server;
}

JobFlags::JobFlags(CLI::App& command, const char* default_model)
    : command_(command), default_model_(default_model) {
  command.add_option("-m,--model", options_.model, "A hub id[@revision] or a folder")
      ->default_str(default_model);

  CLI::App& remote = *command.add_option_group("Remote");
  CLI::Option* server =
      AddRemoteFlags(remote, remote_, "Call these servers (A,B,C) instead of computing here");
  remote.add_option("--in-flight", options_.in_flight, "Calls at a time (default: 2 per server)")
      ->check(CLI::Range(1, 1024).description(""));
  remote
      .add_option("--retry-seconds", options_.retry_seconds, "How long to retry without an answer")
      ->capture_default_str();
  for (CLI::Option* flag : remote.get_options()) {
    if (flag != server && flag != remote.get_help_ptr()) flag->needs(server);
  }
  CLI::App& local = *AddComputeFlags(command, local_);
  for (CLI::Option* flag : local.get_options()) {
    if (flag != local.get_help_ptr()) flag->excludes(server);
  }
}

void JobFlags::AddFasta() {
  command_.add_option("FASTA", options_.fasta, "Plain or gzipped; - for standard input")
      ->required();
}

void JobFlags::AddLongPolicy() {
  command_
      .add_option("--long", options_.long_policy,
                  "For proteins longer than the model was trained on")
      ->check(CLI::IsMember({"window", "full", "truncate", "refuse"}))
      ->capture_default_str();
}

void JobFlags::AddHead(const char* help) {
  command_.add_option("--head", options_.head, help)->type_name("HEAD");
}

CLI::Option* JobFlags::AddOutput(const char* help) {
  return command_.add_option("-o,--output", options_.output, help)->type_name("OUT");
}

void JobFlags::AddResumableOutput(const char* help) {
  CLI::Option* output = AddOutput(help);
  CLI::Option* resume =
      command_.add_flag("--resume", options_.resume, "Continue a run that broke off")
          ->needs(output);
  command_.add_flag("!--no-journal", options_.journal, "Save disk space, and give up --resume")
      ->excludes(resume);
}

absl::StatusOr<std::unique_ptr<Service>> JobFlags::Reach() {
  if (!remote_.servers.empty()) {
    PLUME_ASSIGN_OR_RETURN(Connection connection, ConnectTo(remote_));
    return std::make_unique<Client>(std::move(connection));
  }
  if (options_.head.empty() && default_model_.empty())
    return InvalidArgument("give --head, or --server");
  if (!options_.head.empty()) local_.heads = {options_.head};
  if (!options_.model.empty() || options_.head.empty()) {
    local_.models = {options_.model.empty() ? default_model_ : options_.model};
  }
  PLUME_ASSIGN_OR_RETURN(auto engine, Engine::Start(local_, AllTasks()));
  return std::make_unique<LocalService>(std::move(engine));
}

std::shared_ptr<JobFlags> FastaJobFlags(CLI::App& command, const char* output_help) {
  auto job = std::make_shared<JobFlags>(command, kDefaultModel);
  job->AddFasta();
  job->AddResumableOutput(output_help);
  job->AddLongPolicy();
  return job;
}

std::shared_ptr<JobFlags> LabelJobFlags(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, "");
  job->AddHead("A folder from fit-labels; with --server, its name there (default: the first)");
  return job;
}

}  // namespace plume

// The plume command: its flags, and the one place where the client meets the server.

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "client/commands/contacts.h"
#include "client/commands/embed.h"
#include "core/base/program.h"
#include "core/base/status.h"
#include "server/commands.h"
#include "server/server.h"

namespace plume {
namespace {

// Returns --server.
CLI::Option* AddRemoteFlags(CLI::App& group, RemoteOptions& options, const char* help) {
  CLI::Option* server = group.add_option("--server", options.servers, help)->type_name("HOST:PORT");
  group.add_flag("--tls", options.tls, "Use TLS, trusting the system's certificates");
  group.add_option("--tls-ca", options.tls_ca, "Use TLS, trusting these certificates");
  group.add_option("--tls-cert", options.tls_cert, "A client certificate, for mutual TLS");
  group.add_option("--tls-key", options.tls_key, "Its private key");
  group.add_option("--token-file", options.token_file, "Send this file's bearer token");
  return server;
}

absl::StatusOr<v1::ListModelsResponse> ListModels(const RemoteOptions& options,
                                                  const Connection& connection) {
  auto listed = Client(connection.channel, connection.token).ListModels();
  if (!absl::IsUnavailable(listed.status())) return listed;
  return At("no Plume server answers at " + options.servers + ", or it differs in TLS",
            listed.status());
}

// The flags of a command that runs a FASTA file, and the service that they ask for.
class JobFlags {
 public:
  JobFlags(CLI::App& command, const char* output_help) {
    command.add_option("FASTA", options_.fasta, "Plain or gzipped; - for standard input")
        ->required();
    CLI::Option* output =
        command.add_option("-o,--output", options_.output, output_help)->type_name("OUT");
    command.add_option("-m,--model", options_.model, "A hub id[@revision] or a folder")
        ->default_str(kDefaultModel);
    command.add_option("--long", options_.long_policy, "For proteins over 1,022 residues")
        ->check(CLI::IsMember({"window", "full", "truncate", "refuse"}))
        ->capture_default_str();
    CLI::Option* resume =
        command.add_flag("--resume", options_.resume, "Continue a run that broke off")
            ->needs(output);
    command.add_flag("!--no-journal", options_.journal, "Save disk space, and give up --resume")
        ->excludes(resume);

    CLI::App& remote = *command.add_option_group("Remote");
    CLI::Option* server =
        AddRemoteFlags(remote, remote_, "Call these servers (A,B,C) instead of computing here");
    remote.add_option("--in-flight", options_.in_flight, "Calls at a time (default: 2 per server)")
        ->check(CLI::Range(1, 1024).description(""));
    remote
        .add_option("--retry-seconds", options_.retry_seconds,
                    "How long to retry without an answer")
        ->capture_default_str();
    for (CLI::Option* flag : remote.get_options()) {
      if (flag != server && flag != remote.get_help_ptr()) flag->needs(server);
    }
    CLI::App& local = *AddComputeFlags(command, local_);
    for (CLI::Option* flag : local.get_options()) {
      if (flag != local.get_help_ptr()) flag->excludes(server);
    }
  }

  template <typename Options>
  absl::Status Run(absl::Status (*command)(const JobOptions&, const Options&, const Connect&),
                   const Options& options) {
    std::unique_ptr<Server> server;
    return command(options_, options, [&]() -> absl::StatusOr<Connection> {
      if (!remote_.servers.empty()) {
        PLUME_ASSIGN_OR_RETURN(Connection connection, ConnectTo(remote_));
        PLUME_RETURN_IF_ERROR(ListModels(remote_, connection).status());
        return connection;
      }
      if (!options_.model.empty()) local_.models = {options_.model};
      PLUME_ASSIGN_OR_RETURN(server, Server::Start(local_));
      return Connection{server->InProcessChannel()};
    });
  }

 private:
  JobOptions options_;
  RemoteOptions remote_;
  ServerOptions local_;
};

Action DefineEmbed(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, "A .h5 or .npz file (default: print a summary)");
  auto options = std::make_shared<EmbedOptions>();
  command.add_option("--pooling", options->pooling, "none keeps a row per residue")
      ->check(CLI::IsMember({"mean", "cls", "none"}))
      ->default_str("mean");
  command.add_option("--layers", options->layers, "Such as 0,3,-1; 0 is the token embedding")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->default_str("-1");
  command.add_flag("--logits", options->logits, "Write [L, 33] logits in place of embeddings");
  command.add_option("--dtype", options->dtype, "The type stored in OUT")
      ->check(CLI::IsMember({"float32", "float16"}))
      ->capture_default_str();
  command.add_flag("--matrix", options->matrix, "Write ids and one [N, D] array");
  return [=] { return job->Run(RunEmbed, *options); };
}

Action DefineContacts(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(
      command, "Maps as .h5 or .npz, or pairs as .tsv (default: print the strongest pairs)");
  auto options = std::make_shared<ContactsOptions>();
  command.add_option("--top", options->top, "List this many pairs as TSV; L is the length")
      ->type_name("N|L|L/5");
  command
      .add_option("--min-separation", options->min_separation, "The least j - i of a listed pair")
      ->type_name("N")
      ->default_str("6");
  command.add_option("--png", options->png_folder, "Draw each map into this folder")
      ->type_name("DIR");
  return [=] { return job->Run(RunContacts, *options); };
}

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

Action DefineModels(CLI::App& command) {
  auto remote = std::make_shared<RemoteOptions>();
  AddRemoteFlags(command, *remote, "The server to ask")->default_val(kDefaultAddress);
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const Connection connection, ConnectTo(*remote));
    PLUME_ASSIGN_OR_RETURN(const v1::ListModelsResponse listed, ListModels(*remote, connection));
    std::cout << "name\tlayers\twidth\trevision\n";
    for (const v1::Model& model : listed.models()) {
      std::cout << absl::StreamFormat("%s\t%d\t%d\t%s\n", model.name(), model.layers(),
                                      model.width(), model.revision());
    }
    return absl::OkStatus();
  };
}

Action DefinePlume(CLI::App& app) {
  std::map<const CLI::App*, Action> actions;
  const auto add = [&](const char* name, Action (*define)(CLI::App&), const char* help) {
    CLI::App* command = app.add_subcommand(name, help);
    actions[command] = define(*command);
  };
  add("embed", DefineEmbed, "Compute embeddings or logits for a FASTA file");
  add("contacts", DefineContacts, "Predict contact maps for a FASTA file");
  add("serve", DefineServe, "Serve models over gRPC");
  add("models", DefineModels, "List a running server's models");
  add("health", DefineHealth, "Succeed if a running server is ready");
  add("download", DefineDownload, "Put a model in the cache for offline use, and print its folder");
  app.require_subcommand(1);
  return [&app, actions] { return actions.at(app.get_subcommands().front())(); };
}

}  // namespace
}  // namespace plume

int main(int argc, char** argv) {
  return plume::RunProgram("plume", "Protein language models: embeddings and contact maps.", argc,
                           argv, plume::DefinePlume);
}

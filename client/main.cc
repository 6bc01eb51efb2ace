// The plume command: its flags, and the one place where the client meets the server.

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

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

constexpr const char* kServerHelp = "Call a running server instead of computing here";

absl::StatusOr<std::shared_ptr<grpc::Channel>> ConnectTo(const std::string& address) {
  auto channel = grpc::CreateChannel(address, grpc::InsecureChannelCredentials());
  PLUME_RETURN_IF_ERROR(
      At("no Plume server answers at " + address, Client(channel).ListModels().status()));
  return channel;
}

// The flags of a command that runs a FASTA file, and the service that they ask for.
class JobFlags {
 public:
  JobFlags(CLI::App& command, const char* output_help) {
    command.add_option("FASTA", options_.fasta, "Plain or gzipped; - for standard input")
        ->required();
    command.add_option("-o,--output", options_.output, output_help)->type_name("OUT");
    command.add_option("-m,--model", options_.model, "A hub id[@revision] or a folder")
        ->default_str(kDefaultModel);
    command.add_option("--long", options_.long_policy, "For proteins over 1,022 residues")
        ->check(CLI::IsMember({"window", "full", "truncate", "refuse"}))
        ->capture_default_str();
    CLI::Option* server =
        command.add_option("--server", address_, kServerHelp)->type_name("HOST:PORT");
    for (CLI::Option* local : AddComputeFlags(command, local_)->get_options()) {
      if (local->get_name() != "--help") local->excludes(server);
    }
  }

  template <typename Options>
  absl::Status Run(absl::Status (*command)(const JobOptions&, const Options&, const Connect&),
                   const Options& options) {
    std::unique_ptr<Server> server;
    return command(options_, options, [&]() -> absl::StatusOr<std::shared_ptr<grpc::Channel>> {
      if (!address_.empty()) return ConnectTo(address_);
      if (!options_.model.empty()) local_.models = {options_.model};
      PLUME_ASSIGN_OR_RETURN(server, Server::Start(local_));
      return server->InProcessChannel();
    });
  }

 private:
  JobOptions options_;
  std::string address_;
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

Action DefineModels(CLI::App& command) {
  auto address = std::make_shared<std::string>();
  command.add_option("--server", *address, "The server to ask")
      ->type_name("HOST:PORT")
      ->default_val(kDefaultAddress);
  return [=]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const auto channel, ConnectTo(*address));
    PLUME_ASSIGN_OR_RETURN(const v1::ListModelsResponse listed, Client(channel).ListModels());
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

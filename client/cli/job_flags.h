// The flags that say where a command computes, and the place where the client meets the server.
#pragma once

#include <CLI/CLI.hpp>
#include <memory>

#include "client/jobs/job.h"
#include "client/rpc/connection.h"
#include "core/engine/options.h"

namespace plume {

// Returns --server.
CLI::Option* AddRemoteFlags(CLI::App& group, RemoteOptions& options, const char* help);

class JobFlags {
 public:
  // Adds --model, and the flags for remote and for local computing. A command with no default
  // model takes that of its head.
  JobFlags(CLI::App& command, const char* default_model);

  // Each of these adds flags that not every command has.
  void AddFasta();
  void AddLongPolicy();
  void AddHead(const char* help);
  CLI::Option* AddOutput(const char* help);
  void AddResumableOutput(const char* help);

  template <typename Options>
  absl::Status Run(absl::Status (*command)(const JobOptions&, const Options&, const Connect&),
                   const Options& options) {
    return command(options_, options, [&] { return Reach(); });
  }

 private:
  absl::StatusOr<std::unique_ptr<Service>> Reach();

  CLI::App& command_;
  std::string default_model_;
  JobOptions options_;
  RemoteOptions remote_;
  EngineOptions local_;
};

// With FASTA, a resumable output and --long.
std::shared_ptr<JobFlags> FastaJobFlags(CLI::App& command, const char* output_help);

// With --head for a label head, whose encoder is the default model.
std::shared_ptr<JobFlags> LabelJobFlags(CLI::App& command);

}  // namespace plume

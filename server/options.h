#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/backend/precision.h"
#include "core/inference/admission.h"
#include "core/inference/protein_job.h"

namespace plume {

inline constexpr const char* kDefaultModel = "facebook/esm2_t33_650M_UR50D";
inline constexpr const char* kDefaultStructureModel = "biohub/esm3-sm-open-v1";
inline constexpr const char* kDefaultAddress = "127.0.0.1:50051";

struct CallLimits {
  size_t max_sequences = 10'000;
  size_t max_residues = 2'000'000;
  size_t max_message_mib = 256;
};

// Each is the path of a file, or empty.
struct SecurityOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
};

struct ServerOptions {
  std::vector<std::string>
      models;  // Folders or hub ids. Empty for those of the heads, or kDefaultModel.
  std::vector<std::string> heads;  // Folders.
  std::string listen;              // HOST:PORT. Empty for in-process calls only.
  std::string health_listen;       // A second port, with health alone and never TLS.
  std::string metrics_listen;
  size_t threads = 0;           // 0 for as many as there are CPUs to run them.
  std::string instruction_set;  // Empty for the CPU's best.
  Precision precision = Precision::kFloat32;
  size_t batch_tokens = 1024;
  bool warm_up = false;
  ProteinLimits limits;
  CallLimits call_limits;
  AdmissionLimits admission;
  SecurityOptions security;
};

// Switches to the instruction set that was asked for, and returns the number of compute threads.
absl::StatusOr<size_t> PrepareToCompute(const ServerOptions& options);

}  // namespace plume

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/inference/protein_job.h"

namespace plume {

inline constexpr const char* kDefaultModel = "facebook/esm2_t33_650M_UR50D";
inline constexpr const char* kDefaultAddress = "127.0.0.1:50051";

struct ServerOptions {
  std::vector<std::string> models;  // Folders or hub ids. Empty for kDefaultModel.
  std::string listen;               // HOST:PORT. Empty for in-process calls only.
  size_t threads = 0;               // 0 for as many as there are CPUs to run them.
  std::string instruction_set;      // Empty for the CPU's best.
  size_t batch_tokens = 1024;
  ProteinLimits limits;
};

}  // namespace plume

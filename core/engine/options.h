#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/backend/device.h"
#include "core/backend/precision.h"
#include "core/base/reporter.h"
#include "core/engine/admission.h"

namespace plume {

inline constexpr const char* kDefaultModel = "facebook/esm2_t33_650M_UR50D";

// Of states, in one queue: 640 MiB for the 650M model. A GPU's queues could hold a hundred times
// that.
inline constexpr size_t kMostUnpooledRows = size_t{1} << 17U;

struct ProteinLimits {
  size_t max_residues = 65536;
  size_t max_result_mib = 256;
};

struct CallLimits {
  size_t max_sequences = 10'000;
  size_t max_residues = 2'000'000;
  size_t max_message_mib = 256;
};

struct EngineOptions {
  // Folders or hub ids. Empty for those of the heads, or kDefaultModel.
  std::vector<std::string> models;
  std::vector<std::string> heads;  // Folders.
  Device device;
  size_t threads = 0;                  // 0 for as many as there are CPUs to run them.
  size_t workers = 0;                  // 0 for one to every two cores.
  std::string instruction_set;         // Empty for the CPU's best.
  std::optional<Precision> precision;  // By default float32 on the CPU, and float16 on a GPU.
  size_t batch_tokens = 0;             // 0 for what suits the back end.
  // Runs a full batch on every worker, so that the first call finds the workspaces allocated and a
  // model that cannot compute is never reported ready.
  bool warm_up = false;
  ProteinLimits limits;
  CallLimits call_limits;
  AdmissionLimits admission;
  Reporter reporter;
  // Is called once, from any thread, if a GPU stops working for good.
  std::function<void(const absl::Status&)> on_device_lost = [](const absl::Status& /*why*/) {};
};

}  // namespace plume

#include "client/flags/engine_flags.h"

#include <algorithm>

#include "client/jobs/progress_bar.h"

namespace plume {
namespace {

void AddDevice(CLI::App& group, Device& device) {
  const auto set = [&device](const std::string& text) { device = *Device::Parse(text); };
  const auto check = [](const std::string& text) {
    return std::string(Device::Parse(text).status().message());
  };
  group
      .add_option_function<std::string>("--device", set, "cpu, cuda, GPUs as in cuda:0,1, or auto")
      ->type_name("DEVICE")
      ->check(check)
      ->default_str("cpu");
}

}  // namespace

void AddSize(CLI::App& group, const char* name, size_t& value, size_t most, const char* help) {
  group.add_option(name, value, help)
      ->type_name("N")
      ->check(CLI::Range(size_t{1}, most).description(""))
      ->default_str(value == 0 ? "" : std::to_string(value));
}

CLI::App* AddComputeFlags(CLI::App& command, EngineOptions& options) {
  options.reporter = TerminalReporter();
  CLI::App& group = *command.add_option_group("Computing");
  AddSize(group, "--threads", options.threads, 1024,
          "Compute threads (default: the CPUs available)");
  AddSize(group, "--workers", options.workers, 1024,
          "Groups of threads that each compute a batch (default: one for every two cores)");
  AddSize(group, "--batch-tokens", options.batch_tokens, kMillion,
          "Tokens packed into one batch (default: 1024, or 32768 on a GPU)");
  AddSize(group, "--max-residues", options.limits.max_residues, kMillion, "The longest sequence");
  AddSize(group, "--max-result-mib", options.limits.max_result_mib, 2000,
          "The largest result for one sequence");
  AddDevice(group, options.device);
  const auto set_precision = [&options](const std::string& name) {
    options.precision =
        static_cast<Precision>(std::ranges::find(kPrecisionNames, name) - kPrecisionNames.begin());
  };
  group
      .add_option_function<std::string>("--precision", set_precision,
                                        "int8 is faster and less exact; a GPU uses float16")
      ->check(
          CLI::IsMember(std::vector<std::string>(kPrecisionNames.begin(), kPrecisionNames.end())))
      ->default_str(NameOf(Precision::kFloat32));
  group.add_option("--instruction-set", options.instruction_set,
                   "Kernels to use, such as AVX2 (default: the CPU's best)");
  return &group;
}

}  // namespace plume

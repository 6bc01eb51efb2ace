#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/admission.h"
#include "core/engine/models.h"
#include "core/engine/options.h"
#include "core/engine/scheduler.h"

namespace plume {

// The loaded models, the limits and the workers that every task computes through. Thread-safe.
class Engine {
 public:
  // `observer` may be null, and must otherwise outlive the engine.
  static absl::StatusOr<std::unique_ptr<Engine>> Start(const EngineOptions& options,
                                                       const Catalogue& catalogue,
                                                       Scheduler::Observer* observer = nullptr);

  // No call may be in progress.
  ~Engine();

  const EngineOptions& options() const { return options_; }
  const Models& models() const { return models_; }
  std::string instruction_set() const;  // That of the encoders.
  Scheduler& scheduler() { return scheduler_; }
  Admission& admission() { return admission_; }

  // OUT_OF_RANGE for more than one call may hold, which no retry will cure.
  absl::Status CheckCallSize(size_t sequences, size_t residues) const;

  // However many tokens a call has, only its lookahead is ever queued, or one longer pass.
  absl::StatusOr<Admission::Ticket> Admit(size_t tokens, size_t longest_pass = 0);

  // Runs `work` on a worker's cores, in the turn that a sequence of `tokens` would get.
  void RunOnHost(size_t tokens, absl::FunctionRef<void(ThreadPool&)> work);

 private:
  Engine(EngineOptions options, std::unique_ptr<Backends> backends, Scheduler::Observer* observer);

  absl::Status WarmUp(const LoadedModel& model);

  const EngineOptions options_;
  const std::unique_ptr<Backends> backends_;
  Models models_;
  Scheduler scheduler_;  // After the models, so that its last batches still find them.
  std::optional<Scheduler> host_scheduler_;  // For the CPU, if the encoders are elsewhere.
  Admission admission_;
};

}  // namespace plume

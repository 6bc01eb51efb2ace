#include "core/engine/engine.h"

#include <algorithm>
#include <future>
#include <utility>

#include "core/base/status.h"
#include "core/engine/backends.h"
#include "core/sequences/protein.h"

namespace plume {
namespace {

AdmissionLimits Sized(AdmissionLimits limits, const Scheduler& scheduler) {
  constexpr size_t kFewestTokens = 65536;
  constexpr size_t kFewestLookaheads = 16;
  if (limits.max_queue_tokens == 0) {
    limits.max_queue_tokens =
        std::max(kFewestTokens, kFewestLookaheads * scheduler.lookahead_tokens());
  }
  return limits;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(const EngineOptions& options,
                                                      const Catalogue& catalogue,
                                                      Scheduler::Observer* observer) {
  PLUME_ASSIGN_OR_RETURN(Backends backends, Backends::Start(options));
  std::unique_ptr<Engine> engine(
      new Engine(options, std::make_unique<Backends>(std::move(backends)), observer));
  const auto on_host = [&](absl::FunctionRef<void(ThreadPool&)> work) {
    engine->RunOnHost(0, work);
  };
  PLUME_ASSIGN_OR_RETURN(engine->models_,
                         Models::Load(options, catalogue, *engine->backends_, on_host));
  for (const LoadedModel& model : engine->models_.all()) {
    if (options.warm_up) PLUME_RETURN_IF_ERROR(At(model.name, engine->WarmUp(model)));
  }
  return engine;
}

Engine::Engine(EngineOptions options, std::unique_ptr<Backends> backends,
               Scheduler::Observer* observer)
    : options_(std::move(options)),
      backends_(std::move(backends)),
      scheduler_(backends_->for_encoders(), observer),
      admission_(Sized(options_.admission, scheduler_), scheduler_.capacity().batch_tokens) {
  if (backends_->gpu != nullptr) host_scheduler_.emplace(*backends_->cpu);
}

Engine::~Engine() = default;

std::string Engine::instruction_set() const { return backends_->for_encoders().instruction_set(); }

absl::Status Engine::CheckCallSize(size_t sequences, size_t residues) const {
  const auto check = [](size_t count, size_t limit, const char* what) {
    if (count <= limit) return absl::OkStatus();
    return Concerning({absl::StrCat("max_call_", what)},
                      absl::OutOfRangeError(absl::StrCat("the call has ", count, " ", what,
                                                         ", over the limit of ", limit,
                                                         "; send fewer at a time")));
  };
  PLUME_RETURN_IF_ERROR(check(sequences, options_.call_limits.max_sequences, "sequences"));
  return check(residues, options_.call_limits.max_residues, "residues");
}

absl::StatusOr<Admission::Ticket> Engine::Admit(size_t tokens, size_t longest_pass) {
  return admission_.Admit(std::min(tokens, std::max(scheduler_.lookahead_tokens(), longest_pass)));
}

void Engine::RunOnHost(size_t tokens, absl::FunctionRef<void(ThreadPool&)> work) {
  Scheduler& scheduler = host_scheduler_ ? *host_scheduler_ : scheduler_;
  scheduler.WithWorker(tokens, [&](size_t worker) { backends_->cpu->Run(worker, work); });
}

// Past the scheduler, which would not reach every worker, and would count it in the metrics.
absl::Status Engine::WarmUp(const LoadedModel& model) {
  absl::Status status;
  if (model.host_model != nullptr) {
    RunOnHost(0, [&](ThreadPool& pool) { status = model.host_model->WarmUp(pool); });
    return status;
  }
  constexpr Token kAlanine = 5;
  const EncoderInput input = {.tokens = WithEnds(std::vector(model.info.window_residues, kAlanine)),
                              .layers = {model.info.layers},
                              .token_weights = std::vector<double>(model.info.window_residues + 2)};
  const Capacity& capacity = scheduler_.capacity();
  const std::vector inputs(std::max<size_t>(1, capacity.batch_tokens / input.tokens.size()), input);
  std::vector<std::future<EncoderResults>> batches(capacity.workers);
  for (size_t worker = 0; worker < capacity.workers; ++worker) {
    batches[worker] = Compute(backends_->for_encoders(), worker, *model.encoder, inputs);
  }
  for (std::future<EncoderResults>& batch : batches) status.Update(batch.get()[0].status());
  return status;
}

}  // namespace plume

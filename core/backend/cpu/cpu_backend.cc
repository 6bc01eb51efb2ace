#include "core/backend/cpu/cpu_backend.h"

#include <future>
#include <utility>

#include "core/backend/cpu/forward_pass.h"
#include "core/backend/cpu/kernels/instruction_sets.h"
#include "core/backend/cpu/packer.h"
#include "core/base/cpu_count.h"
#include "core/base/status.h"

namespace plume {
namespace {

// Enough rows to repay reading each weight, and few enough that a small call soon gets its turn.
constexpr size_t kBatchTokens = 1024;

class CpuEncoder final : public Encoder {
 public:
  CpuEncoder(CpuTransformer weights, size_t workers)
      : weights_(std::move(weights)), passes_(workers) {}

  // Only on that worker's own thread, so that its workspace is in the memory nearest to it.
  ForwardPass& PassOf(size_t worker, ThreadPool& pool) const {
    if (passes_[worker] == nullptr) passes_[worker] = std::make_unique<ForwardPass>(weights_, pool);
    return *passes_[worker];
  }

 private:
  const CpuTransformer weights_;
  mutable std::vector<std::unique_ptr<ForwardPass>> passes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CpuBackend>> CpuBackend::Create(const CpuOptions& options) {
  if (!options.instruction_set.empty())
    PLUME_RETURN_IF_ERROR(UseInstructionSet(options.instruction_set));
  const size_t threads = options.threads > 0 ? options.threads : AvailableCpus();
  PLUME_ASSIGN_OR_RETURN(
      const std::vector<CoreGroup> groups,
      ChooseCoreGroups(DescribeCpus(AllowedCpus(), "/"), threads, options.workers));
  return std::unique_ptr<CpuBackend>(new CpuBackend(options, groups));
}

CpuBackend::CpuBackend(const CpuOptions& options, std::span<const CoreGroup> groups)
    : precision_(options.precision),
      batch_tokens_(options.batch_tokens > 0 ? options.batch_tokens : kBatchTokens),
      teams_(groups) {}

std::string CpuBackend::instruction_set() const { return CurrentInstructionSet(); }

absl::StatusOr<std::unique_ptr<Encoder>> CpuBackend::Load(const Transformer& model) {
  absl::Status status;
  std::unique_ptr<Encoder> encoder;
  Run(0, [&](ThreadPool& pool) {
    Packer pack(pool);
    const auto in_block = [&](const StoredLinear& layer) { return pack(layer, precision_); };
    encoder = std::make_unique<CpuEncoder>(PackLayers<CpuTransformer>(model, in_block, pack),
                                           teams_.size());
    status = pack.status();
  });
  PLUME_RETURN_IF_ERROR(status);
  return encoder;
}

void CpuBackend::Submit(size_t worker, Batch batch) {
  teams_.Start(worker, [worker, batch = std::move(batch)](ThreadPool& pool) {
    ForwardPass& pass = static_cast<const CpuEncoder*>(batch.encoder)->PassOf(worker, pool);
    batch.done(pass.Run(batch.inputs, batch.abandoned));
  });
}

void CpuBackend::Run(size_t worker, absl::FunctionRef<void(ThreadPool&)> work) {
  const auto task = std::make_shared<std::packaged_task<void(ThreadPool&)>>(work);
  std::future<void> done = task->get_future();
  teams_.Start(worker, [task](ThreadPool& pool) { (*task)(pool); });
  done.get();
}

}  // namespace plume

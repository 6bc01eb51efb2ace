// The plug-in's entry point: a GPU with its models, and its memory shared out among its streams.

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "core/backend/cuda/plugin/batch_plan.h"
#include "core/backend/cuda/plugin/interface.h"
#include "core/backend/cuda/plugin/stream.h"

namespace plume::cuda {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20U;
// So that no buffer has 2^31 elements.
constexpr size_t kLargestWorkspace = 4096 * kMebibyte;

template <typename Work>
Outcome Attempt(const Work& work) try {
  work();
  return {};
} catch (const Failure& failure) {
  return {failure.code, failure.what()};
}

// What `count` proteins of so many tokens need, for one layer's states and their contacts.
size_t BytesFor(const DeviceModel& model, size_t count, size_t tokens) {
  const EncoderInput input = {
      .tokens = std::vector<Token>(tokens), .layers = {0}, .contacts = true};
  Arena arena;
  PlanBatch(model, std::vector(count, &input), arena);
  return (arena.bytes_used() / kMebibyte + 1) * kMebibyte;
}

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(const GpuOptions& options) : options_(options) {
    Select();
    // A thread that waits for its stream sleeps, and leaves its core to reading and writing.
    Check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "configuring the GPU");
    blas_ = CreateBlas();
  }

  ~CudaGpu() override { cudaSetDevice(options_.ordinal); }

  Outcome Load(const HostModel& model, std::unique_ptr<Weights>& loaded) override {
    const std::scoped_lock lock(mutex_);
    return Attempt([&] {
      Select();
      streams_.clear();
      auto uploaded = std::make_unique<DeviceModel>(Upload(model, blas_.get()));
      MakeStreams(*uploaded, model.window_tokens);
      loaded = std::move(uploaded);
    });
  }

  std::vector<Outcome> Run(int stream, const Weights& weights, const Request& request) override {
    const std::shared_lock lock(mutex_);
    const Outcome ready = Attempt([&] {
      Select();
      if (stream >= streams_.size()) throw Failure(Outcome::kFailed, "a model failed to load");
    });
    if (ready.code != Outcome::kOk)
      return std::vector(request.inputs.size(), Outcome{Outcome::kLost, ready.message});
    return streams_[stream].Run(static_cast<const DeviceModel&>(weights), request);
  }

 private:
  void Select() const { Check(cudaSetDevice(options_.ordinal), "selecting the GPU"); }

  // Each can hold a full batch of windows, or a protein a quarter as long as a batch, if the memory
  // allows. A fifth of that is left to cuBLASLt's kernels, which are loaded when first used.
  void MakeStreams(const DeviceModel& model, size_t window) {
    const size_t batch = options_.batch_tokens;
    needed_ = std::max(needed_, BytesFor(model, 1, window));
    wanted_ = std::max({wanted_, needed_, BytesFor(model, batch / window + 1, window),
                        BytesFor(model, 1, batch / 4 + 3)});
    const size_t free = FreeDeviceBytes();
    const size_t share = free / 5 * 4 / options_.streams / kMebibyte * kMebibyte;
    if (share < needed_ + kBlasWorkspaceBytes) {
      const size_t total = (needed_ + kBlasWorkspaceBytes) * options_.streams / 4 * 5;
      throw Failure(Outcome::kNoMemory, "batches need " + Mebibytes(total) +
                                            " besides the weights, and " + Mebibytes(free) +
                                            " are left");
    }
    while (streams_.size() < options_.streams) {
      streams_.emplace_back(std::min({wanted_, share - kBlasWorkspaceBytes, kLargestWorkspace}));
    }
  }

  const GpuOptions options_;
  std::shared_mutex mutex_;
  Blas blas_;
  size_t needed_ = 0;  // By a workspace, for any of the models.
  size_t wanted_ = 0;
  std::vector<Stream> streams_;
};

Outcome Open(const GpuOptions& options, std::unique_ptr<Gpu>& opened) {
  return Attempt([&] { opened = std::make_unique<CudaGpu>(options); });
}

}  // namespace
}  // namespace plume::cuda

const plume::cuda::Plugin plume_cuda_plugin = {plume::cuda::kInterfaceVersion, CUDART_VERSION,
                                               plume::cuda::Open};

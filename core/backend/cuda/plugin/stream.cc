#include "core/backend/cuda/plugin/stream.h"

#include <algorithm>

#include "core/backend/cuda/plugin/forward_pass.h"

namespace plume::cuda {
namespace {

std::span<std::byte> Bytes(void* memory, size_t size) {
  return {static_cast<std::byte*>(memory), size};
}

}  // namespace

Stream::Stream(size_t workspace_bytes)
    : workspace_bytes_(workspace_bytes),
      pinned_bytes_(std::min(workspace_bytes / 32, size_t{16} << 20U)),
      workspace_(AllocateOnDevice(workspace_bytes_)),
      blas_workspace_(AllocateOnDevice(kBlasWorkspaceBytes)),
      pinned_(AllocatePinned(pinned_bytes_)) {
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
}

std::vector<Outcome> Stream::Run(const DeviceModel& model, const Request& request) const {
  std::vector<Outcome> outcomes(request.inputs.size());
  try {
    RunInParts(model, request, 0, outcomes);
  } catch (const Failure& failure) {
    cudaStreamSynchronize(stream_.get());
    // Only an error that has ruined the context is given again.
    const bool lost = cudaStreamSynchronize(stream_.get()) != cudaSuccess;
    const Outcome::Code code = failure.code == Outcome::kNoMemory ? Outcome::kFailed : failure.code;
    std::ranges::fill(outcomes, Outcome{lost ? Outcome::kLost : code, failure.what()});
  }
  return outcomes;
}

void Stream::RunInParts(const DeviceModel& model, const Request& request, size_t first,
                        std::span<Outcome> outcomes) const {
  Arena arena(Bytes(workspace_.get(), workspace_bytes_));
  const BatchPlan plan = PlanBatch(model, request.inputs.subspan(first, outcomes.size()), arena);
  if (!arena.overflowed()) {
    arena.Upload(stream_.get());
    QueueForwardPass(model, plan, request.stop, blas_workspace_.get(), stream_.get());
    const auto place = [&](size_t input, Part part, size_t rows, size_t columns) {
      return request.place(first + input, part, rows, columns);
    };
    arena.Download(place, Bytes(pinned_.get(), pinned_bytes_), stream_.get());
  } else if (outcomes.size() == 1) {
    outcomes[0] = {Outcome::kTooLong, "it needs " + Mebibytes(arena.bytes_used()) +
                                          " in one pass, and a batch has " +
                                          Mebibytes(workspace_bytes_)};
  } else {
    const size_t half = outcomes.size() / 2;
    RunInParts(model, request, first, outcomes.first(half));
    RunInParts(model, request, first + half, outcomes.subspan(half));
  }
}

}  // namespace plume::cuda

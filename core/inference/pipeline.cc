#include "core/inference/pipeline.h"

#include <deque>
#include <utility>

#include "core/base/status.h"

namespace plume {
namespace {

class Pipeline {
 public:
  Pipeline(std::span<const std::string_view> sequences, const Query& query,
           const ProteinLimits& limits, Encoder& encoder, Scheduler& scheduler)
      : unplanned_(sequences),
        query_(query),
        limits_(limits),
        model_(encoder.info()),
        lookahead_tokens_(LookaheadTokens(scheduler)),
        queue_(scheduler, encoder) {}

  absl::Status Run(const Receiver& receiver) {
    for (Feed(); !jobs_.empty(); Feed()) {
      absl::StatusOr<ProteinJob>& job = jobs_.front();
      absl::Status status = job.status();
      for (size_t window = 0; job.ok() && window < job->window_count(); ++window) {
        PLUME_RETURN_IF_ERROR(queue_.Await(receiver.still_waiting));
        absl::StatusOr<EncoderOutput> output = queue_.Pop();
        Feed();
        status.Update(output.status());
        if (status.ok()) job->Add(window, *std::move(output));
      }
      PLUME_RETURN_IF_ERROR(status.ok() ? receiver.deliver(std::move(*job).Finish())
                                        : receiver.deliver(status));
      jobs_.pop_front();
    }
    return absl::OkStatus();
  }

 private:
  void Feed() {
    constexpr size_t kMaxJobs = 1024;  // Refused sequences add no tokens, but they too take room.
    std::vector<EncoderInput> inputs;
    for (size_t tokens = queue_.tokens(); tokens < lookahead_tokens_;) {
      if (unfed_windows_ > 0) {
        const ProteinJob& job = *jobs_.back();
        inputs.push_back(job.Input(job.window_count() - unfed_windows_--));
        tokens += inputs.back().tokens.size();
      } else if (!unplanned_.empty() && jobs_.size() < kMaxJobs) {
        jobs_.push_back(ProteinJob::Plan(unplanned_.front(), query_, model_, limits_));
        unplanned_ = unplanned_.subspan(1);
        if (jobs_.back().ok()) unfed_windows_ = jobs_.back()->window_count();
      } else {
        break;
      }
    }
    queue_.Push(std::move(inputs));
  }

  std::span<const std::string_view> unplanned_;
  const Query& query_;
  const ProteinLimits& limits_;
  const ModelInfo& model_;
  size_t lookahead_tokens_;
  Scheduler::Queue queue_;
  std::deque<absl::StatusOr<ProteinJob>> jobs_;
  size_t unfed_windows_ = 0;  // Of the last job.
};

}  // namespace

absl::Status RunPipeline(std::span<const std::string_view> sequences, const Query& query,
                         const ProteinLimits& limits, Encoder& encoder, Scheduler& scheduler,
                         const Receiver& receiver) {
  if (query.logits) PLUME_RETURN_IF_ERROR(encoder.info().logits);
  if (query.contacts()) PLUME_RETURN_IF_ERROR(encoder.info().contacts);
  if (query.classes) PLUME_RETURN_IF_ERROR(encoder.info().classifier.status());
  return Pipeline(sequences, query, limits, encoder, scheduler).Run(receiver);
}

}  // namespace plume

// The one way from a call's inputs through an encoder, for every task.
#pragma once

#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/engine/options.h"
#include "core/engine/scheduler.h"

namespace plume {

// The passes that make up one result. Input and Add are each called once for every pass, in order.
template <typename Job>
concept EncoderJob = requires(Job job, size_t pass, EncoderOutput output) {
  { job.pass_count() } -> std::convertible_to<size_t>;
  { job.Input(pass) } -> std::convertible_to<EncoderInput>;
  job.Add(pass, std::move(output));
};

// Keeps the scheduler a few batches ahead of the receiver, and no more.
template <EncoderJob Job>
class Pipeline {
 public:
  // Makes a job, or that input's own error.
  using Plan = absl::FunctionRef<absl::StatusOr<Job>(size_t index)>;
  // Takes a job that has all its passes, or its error. It may block, which holds back this call
  // alone.
  using Deliver = absl::FunctionRef<absl::Status(absl::StatusOr<Job>)>;

  Pipeline(Scheduler& scheduler, const Encoder& encoder)
      : scheduler_(scheduler), queue_(scheduler, encoder) {}

  // Plans and delivers `count` jobs in order, on the calling thread. Fails only if `deliver`,
  // `still_waiting` or the device does.
  absl::Status Run(size_t count, Plan plan, Deliver deliver, StillWaiting still_waiting) && {
    for (Feed(count, plan); !jobs_.empty(); Feed(count, plan)) {
      absl::StatusOr<Job>& job = jobs_.front();
      absl::Status status = job.status();
      for (size_t pass = 0; job.ok() && pass < job->pass_count(); ++pass) {
        PLUME_RETURN_IF_ERROR(queue_.Await(still_waiting));
        absl::StatusOr<EncoderOutput> output = queue_.Pop();
        if (absl::IsAborted(output.status()) || absl::IsUnavailable(output.status())) {
          return output.status();
        }
        Feed(count, plan);
        status.Update(output.status());
        if (status.ok()) job->Add(pass, *std::move(output));
      }
      PLUME_RETURN_IF_ERROR(status.ok() ? deliver(std::move(job)) : deliver(status));
      jobs_.pop_front();
    }
    return absl::OkStatus();
  }

 private:
  void Feed(size_t count, Plan plan) {
    // A window's worth at a time, so that a fast worker is not sent many nearly empty batches.
    const size_t most = scheduler_.lookahead_tokens();
    if (queue_.tokens() + kWindowResidues > most) return;
    std::vector<EncoderInput> inputs;
    size_t rows = queue_.unpooled_rows();
    for (size_t tokens = queue_.tokens(); tokens < most && rows < kMostUnpooledRows;) {
      if (unfed_passes_ > 0) {
        Job& job = *jobs_.back();
        inputs.push_back(job.Input(job.pass_count() - unfed_passes_--));
        tokens += inputs.back().tokens.size();
        rows += inputs.back().unpooled_rows();
      } else if (planned_ < count && jobs_.size() < most) {  // A refused job too takes room.
        jobs_.push_back(plan(planned_++));
        if (jobs_.back().ok()) unfed_passes_ = jobs_.back()->pass_count();
      } else {
        break;
      }
    }
    queue_.Push(std::move(inputs));
  }

  Scheduler& scheduler_;
  Scheduler::Queue queue_;
  std::deque<absl::StatusOr<Job>> jobs_;
  size_t planned_ = 0;
  size_t unfed_passes_ = 0;  // Of the last job.
};

}  // namespace plume

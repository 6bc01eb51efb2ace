#include "core/inference/admission.h"

#include "absl/strings/str_cat.h"

namespace plume {

absl::StatusOr<Admission::Ticket> Admission::Admit(size_t tokens) {
  const std::scoped_lock lock(mutex_);
  if (draining_) return absl::UnavailableError("the server is shutting down; try another");
  const auto room = [&](size_t limit) {
    return tokens > small_tokens_ ? limit - limit / 4 : limit;
  };
  if (calls_ >= room(limits_.max_calls)) {
    return absl::ResourceExhaustedError(absl::StrCat("the server is busy with ", calls_,
                                                     " calls (--max-calls); try again shortly"));
  }
  if (calls_ > 0 && tokens_ + tokens > room(limits_.max_queue_tokens)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the server has ", tokens_, " tokens waiting (--max-queue-tokens); try again shortly"));
  }
  ++calls_;
  tokens_ += tokens;
  return Ticket(this, Release{tokens});
}

void Admission::Release::operator()(Admission* admission) const {
  const std::scoped_lock lock(admission->mutex_);
  admission->tokens_ -= tokens;
  if (--admission->calls_ == 0) admission->idle_.notify_all();
}

void Admission::Drain() {
  std::unique_lock lock(mutex_);
  draining_ = true;
  idle_.wait(lock, [this] { return calls_ == 0; });
}

}  // namespace plume

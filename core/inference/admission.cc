#include "core/inference/admission.h"

#include "absl/strings/str_cat.h"

namespace plume {

absl::StatusOr<Admission::Ticket> Admission::Admit(size_t tokens) {
  const absl::MutexLock lock(mutex_);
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
  const absl::MutexLock lock(admission->mutex_);
  --admission->calls_;
  admission->tokens_ -= tokens;
}

void Admission::Drain() {
  const absl::MutexLock lock(mutex_);
  draining_ = true;
  mutex_.Await(absl::Condition(+[](size_t* calls) { return *calls == 0; }, &calls_));
}

}  // namespace plume

#include "core/engine/admission.h"

#include "core/base/status.h"

namespace plume {
namespace {

absl::Status Busy(std::string_view limit, const std::string& why) {
  return Concerning({limit}, absl::ResourceExhaustedError(why + "; try again shortly"));
}

}  // namespace

absl::StatusOr<Admission::Ticket> Admission::Admit(size_t tokens) {
  const std::scoped_lock lock(mutex_);
  if (draining_) return absl::UnavailableError("the server is shutting down; try another");
  const auto room = [&](size_t limit) {
    return tokens > small_tokens_ ? limit - limit / 4 : limit;
  };
  if (calls_ >= room(limits_.max_calls)) {
    return Busy("max_calls", absl::StrCat("the server is busy with ", calls_, " calls"));
  }
  if (calls_ > 0 && tokens_ + tokens > room(limits_.max_queue_tokens)) {
    return Busy("max_queue_tokens", absl::StrCat("the server has ", tokens_, " tokens waiting"));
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

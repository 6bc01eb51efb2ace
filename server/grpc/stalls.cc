#include "server/grpc/stalls.h"

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"

namespace plume {

bool Stalls::During(grpc::ServerContext& context, absl::FunctionRef<bool()> transfer) {
  {
    const std::scoped_lock lock(mutex_);
    since_[&context] = absl::Now();
  }
  const absl::Cleanup forget = [&] {
    const std::scoped_lock lock(mutex_);
    since_.erase(&context);
  };
  return transfer();
}

void Stalls::MakeRoom() {
  const absl::Time latest = absl::Now() - patience_;
  const std::scoped_lock lock(mutex_);
  for (const auto& [context, since] : since_) {
    if (since <= latest) context->TryCancel();
  }
}

}  // namespace plume

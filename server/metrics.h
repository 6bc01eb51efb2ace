#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/engine/scheduler.h"

namespace plume {

// The server's Prometheus metrics. Thread-safe.
class Metrics final : public Scheduler::Observer {
 public:
  Metrics();
  ~Metrics() override;

  // Serves /metrics over HTTP, and returns the port.
  absl::StatusOr<int> Expose(const std::string& address);

  void CallStarted();
  void CallEnded(const std::string& method, absl::StatusCode code, absl::Duration took);

  void QueueChanged(size_t tokens) override;
  void Dequeued(absl::Duration waited) override;
  void Computed(size_t sequences, size_t residues, absl::Duration took) override;

 private:
  struct Instruments;

  std::unique_ptr<Instruments> instruments_;
};

}  // namespace plume

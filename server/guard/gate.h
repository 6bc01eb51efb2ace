#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/guard/stalls.h"
#include "server/metrics.h"

namespace plume {

// What every call but a probe goes through, on any transport: the bearer token, the count of calls
// and the metrics. A call reads its own request, so that none is buffered for a caller who is
// turned away. Thread-safe.
class Gate {
 public:
  // An empty token lets everyone in. `most_calls` counts those that are not yet admitted too.
  Gate(std::string token, size_t most_calls, absl::Duration patience, Metrics& metrics)
      : token_(std::move(token)), most_calls_(most_calls), stalls_(patience), metrics_(metrics) {}

  absl::Status Pass(const std::string& method, std::string_view authorization,
                    absl::FunctionRef<absl::Status()> answer);

  Stalls& stalls() { return stalls_; }

 private:
  bool HasToken(std::string_view authorization) const;
  absl::Status CheckAndRun(std::string_view authorization,
                           absl::FunctionRef<absl::Status()> answer);

  const std::string token_;
  const size_t most_calls_;
  std::atomic<size_t> calls_ = 0;
  Stalls stalls_;
  Metrics& metrics_;
};

}  // namespace plume

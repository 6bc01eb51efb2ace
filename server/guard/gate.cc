#include "server/guard/gate.h"

#include <openssl/crypto.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "server/flag_names.h"

namespace plume {

bool Gate::HasToken(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  // In constant time, so that timing does not give the token away.
  return absl::StartsWithIgnoreCase(authorization, kScheme) &&
         authorization.size() == kScheme.size() + token_.size() &&
         CRYPTO_memcmp(&authorization[kScheme.size()], token_.data(), token_.size()) == 0;
}

absl::Status Gate::CheckAndRun(std::string_view authorization,
                               absl::FunctionRef<absl::Status()> answer) {
  if (!token_.empty() && !HasToken(authorization)) {
    return absl::UnauthenticatedError(
        "this server needs its token, as 'authorization: Bearer TOKEN' or with --token-file");
  }
  const absl::Cleanup leave = [this] { --calls_; };
  if (++calls_ <= most_calls_) return answer();
  return Concerning({"max_calls"}, absl::ResourceExhaustedError(
                                       absl::StrCat("the server is busy with ", most_calls_,
                                                    " calls and transfers; try again shortly")));
}

absl::Status Gate::Pass(const std::string& method, std::string_view authorization,
                        absl::FunctionRef<absl::Status()> answer) {
  const absl::Time started = absl::Now();
  metrics_.CallStarted();
  const absl::Status status = WithFlagNames(CheckAndRun(authorization, answer));
  if (absl::IsResourceExhausted(status)) stalls_.MakeRoom();
  metrics_.CallEnded(method, status.code(), absl::Now() - started);
  // A message may quote the request, and a long one would overflow gRPC's metadata.
  constexpr size_t kMaxMessageBytes = 2048;
  return {status.code(), status.message().substr(0, kMaxMessageBytes)};
}

}  // namespace plume

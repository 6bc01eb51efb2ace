#include "server/grpc/call_guard.h"

#include <openssl/crypto.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "server/flag_names.h"

namespace plume {

bool CallGuard::HasToken(const grpc::ServerContext& context) const {
  constexpr std::string_view kScheme = "Bearer ";
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return false;
  const std::string_view given(header->second.data(), header->second.size());
  // In constant time, so that timing does not give the token away.
  return absl::StartsWithIgnoreCase(given, kScheme) &&
         given.size() == kScheme.size() + token_.size() &&
         CRYPTO_memcmp(&given[kScheme.size()], token_.data(), token_.size()) == 0;
}

absl::Status CallGuard::CheckAndRun(const grpc::ServerContext& context,
                                    absl::FunctionRef<absl::Status()> answer) {
  if (!token_.empty() && !HasToken(context)) {
    return absl::UnauthenticatedError(
        "this server needs its token, as 'authorization: Bearer TOKEN' or with --token-file");
  }
  const absl::Cleanup leave = [this] { --calls_; };
  if (++calls_ <= most_calls_) return answer();
  return Concerning({"max_calls"}, absl::ResourceExhaustedError(
                                       absl::StrCat("the server is busy with ", most_calls_,
                                                    " calls and transfers; try again shortly")));
}

grpc::Status CallGuard::Pass(const char* method, const grpc::ServerContext& context,
                             absl::FunctionRef<absl::Status()> answer) {
  const absl::Time started = absl::Now();
  metrics_.CallStarted();
  absl::Status status = WithFlagNames(CheckAndRun(context, answer));
  if (absl::IsResourceExhausted(status)) stalls_.MakeRoom();
  if (absl::IsCancelled(status) && context.deadline() <= std::chrono::system_clock::now()) {
    status = absl::DeadlineExceededError("the deadline passed");
  }
  metrics_.CallEnded(method, status.code(), absl::Now() - started);

  // The two libraries number their codes alike. A long message would overflow the call's metadata.
  constexpr size_t kMaxMessageBytes = 2048;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxMessageBytes))};
}

}  // namespace plume

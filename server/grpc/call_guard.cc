#include "server/grpc/call_guard.h"

namespace plume {

grpc::Status CallGuard::Pass(const char* method, const grpc::ServerContext& context,
                             absl::FunctionRef<absl::Status()> answer) {
  std::string_view authorization;
  const auto& metadata = context.client_metadata();
  if (const auto header = metadata.find("authorization"); header != metadata.end()) {
    authorization = {header->second.data(), header->second.size()};
  }
  const absl::Status status = gate_.Pass(method, authorization, [&] {
    const absl::Status ended = answer();
    const bool late =
        absl::IsCancelled(ended) && context.deadline() <= std::chrono::system_clock::now();
    return late ? absl::DeadlineExceededError("the deadline passed") : ended;
  });

  // The two libraries number their codes alike.
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace plume

#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/status.h"
#include "core/base/still_waiting.h"
#include "server/grpc/stalls.h"
#include "server/metrics.h"

namespace plume {

// What every call but a probe goes through: the bearer token, metrics, and gRPC's status. A call
// reads its own request, so that gRPC buffers none for a caller who is turned away. Thread-safe.
class CallGuard {
 public:
  // An empty token lets everyone in. `most_calls` counts those that are not yet admitted too.
  CallGuard(std::string token, size_t most_calls, absl::Duration patience, Metrics& metrics)
      : token_(std::move(token)), most_calls_(most_calls), stalls_(patience), metrics_(metrics) {}

  grpc::Status Pass(const char* method, const grpc::ServerContext& context,
                    absl::FunctionRef<absl::Status()> answer);

  template <typename Stream, typename Request>
  absl::Status Read(grpc::ServerContext& context, Stream& stream, Request& request) {
    if (stalls_.During(context, [&] { return stream.Read(&request); })) return absl::OkStatus();
    PLUME_RETURN_IF_ERROR(UnlessCancelled(context.IsCancelled()));
    return absl::InternalError(absl::StrCat("the request is not a ", request.GetTypeName()));
  }

  template <typename Stream, typename Response>
  absl::Status Write(grpc::ServerContext& context, Stream& stream, const Response& response) {
    return UnlessCancelled(!stalls_.During(context, [&] { return stream.Write(response); }));
  }

  // All three, for a call with one response, which `fill(request, response)` makes.
  template <typename Request, typename Response, typename Fill>
  grpc::Status Answer(const char* method, grpc::ServerContext& context,
                      grpc::ServerUnaryStreamer<Request, Response>& stream, const Fill& fill) {
    return Pass(method, context, [&] {
      Request request;
      PLUME_RETURN_IF_ERROR(Read(context, stream, request));
      Response response;
      PLUME_RETURN_IF_ERROR(fill(request, response));
      return Write(context, stream, response);
    });
  }

  Stalls& stalls() { return stalls_; }

 private:
  bool HasToken(const grpc::ServerContext& context) const;
  absl::Status CheckAndRun(const grpc::ServerContext& context,
                           absl::FunctionRef<absl::Status()> answer);

  const std::string token_;
  const size_t most_calls_;
  std::atomic<size_t> calls_ = 0;
  Stalls stalls_;
  Metrics& metrics_;
};

}  // namespace plume

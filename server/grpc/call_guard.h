#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/status.h"
#include "core/base/still_waiting.h"
#include "server/guard/gate.h"

namespace plume {

// The gate in gRPC's terms. Thread-safe.
class CallGuard {
 public:
  explicit CallGuard(Gate& gate) : gate_(gate) {}

  grpc::Status Pass(const char* method, const grpc::ServerContext& context,
                    absl::FunctionRef<absl::Status()> answer);

  template <typename Stream, typename Request>
  absl::Status Read(grpc::ServerContext& context, Stream& stream, Request& request) {
    if (Transfer(context, [&] { return stream.Read(&request); })) return absl::OkStatus();
    PLUME_RETURN_IF_ERROR(UnlessCancelled(context.IsCancelled()));
    return absl::InternalError(absl::StrCat("the request is not a ", request.GetTypeName()));
  }

  template <typename Stream, typename Response>
  absl::Status Write(grpc::ServerContext& context, Stream& stream, const Response& response) {
    return UnlessCancelled(!Transfer(context, [&] { return stream.Write(response); }));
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

 private:
  bool Transfer(grpc::ServerContext& context, absl::FunctionRef<bool()> transfer) {
    return gate_.stalls().During(transfer, [&] { context.TryCancel(); });
  }

  Gate& gate_;
};

}  // namespace plume

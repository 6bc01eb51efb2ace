#include "server/grpc/plume_service.h"

#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <utility>

#include "proto/api.h"
#include "server/grpc/parts.h"
#include "server/handlers/handler.h"

namespace plume {
namespace {

namespace protobuf = google::protobuf;
using Stream = grpc::ServerReaderWriter<protobuf::Message, protobuf::Message>;

class GrpcCall final : public Call {
 public:
  GrpcCall(CallGuard& guard, grpc::ServerContext& context, Stream& stream)
      : guard_(guard), context_(context), stream_(stream) {}

  void Progress(size_t done, size_t total) override {
    AnyResponse response;
    response.set_sites_done(done);
    response.set_sites(total);
    guard_.Write(context_, stream_, response).IgnoreError();
  }

  bool Cancelled() const override { return context_.IsCancelled(); }

 private:
  absl::Status Deliver(const std::shared_ptr<const v1::Provenance>& provenance,
                       v1::Result result) override {
    return SendInParts(std::move(result), [&](v1::Result part) {
      AnyResponse response;
      if (!std::exchange(described_, true)) *response.mutable_provenance() = *provenance;
      *response.mutable_result() = std::move(part);
      return guard_.Write(context_, stream_, response);
    });
  }

  CallGuard& guard_;
  grpc::ServerContext& context_;
  Stream& stream_;
  bool described_ = false;
};

absl::Status Answer(const protobuf::MethodDescriptor& method, Engine& engine, CallGuard& guard,
                    grpc::ServerContext& context, Stream& stream) {
  const std::unique_ptr<protobuf::Message> request = NewRequest(method);
  PLUME_RETURN_IF_ERROR(guard.Read(context, stream, *request));
  if (!method.server_streaming()) return guard.Write(context, stream, ListModels(engine));
  GrpcCall call(guard, context, stream);
  return Handle(engine, *request, call);
}

}  // namespace

// These are the classes that gRPC's generated services are made of. On the wire every call is two
// streams, and taking it so leaves the reading to the guard.
PlumeService::PlumeService(Engine& engine, CallGuard& guard) {
  using Handler =
      grpc::internal::BidiStreamingHandler<grpc::Service, protobuf::Message, protobuf::Message>;
  for (int i = 0; i < PlumeApi().method_count(); ++i) {
    const protobuf::MethodDescriptor& method = *PlumeApi().method(i);
    const auto answer = [&, name = std::string(method.name())](grpc::Service* /*service*/,
                                                               grpc::ServerContext* context,
                                                               Stream* stream) {
      return guard.Pass(name.c_str(), *context,
                        [&] { return Answer(method, engine, guard, *context, *stream); });
    };
    AddMethod(new grpc::internal::RpcServiceMethod(paths_.emplace_back(PathOf(method)).c_str(),
                                                   grpc::internal::RpcMethod::BIDI_STREAMING,
                                                   new Handler(answer, nullptr)));
  }
}

}  // namespace plume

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
using grpc::internal::MethodHandler;
using Writer = grpc::ServerWriter<AnyResponse>;

class GrpcCall final : public Call {
 public:
  GrpcCall(const grpc::ServerContext& context, Writer& writer)
      : context_(context), writer_(writer) {}

  void Progress(size_t done, size_t total) override {
    AnyResponse response;
    response.set_sites_done(done);
    response.set_sites(total);
    writer_.Write(response);
  }

  bool Cancelled() const override { return context_.IsCancelled(); }

 private:
  absl::Status Deliver(const std::shared_ptr<const v1::Provenance>& provenance,
                       v1::Result result) override {
    return SendInParts(std::move(result), [&](v1::Result part) {
      AnyResponse response;
      if (!std::exchange(described_, true)) *response.mutable_provenance() = *provenance;
      *response.mutable_result() = std::move(part);
      return UnlessCancelled(!writer_.Write(response));
    });
  }

  const grpc::ServerContext& context_;
  Writer& writer_;
  bool described_ = false;
};

// These are the classes that gRPC's generated services are made of.
MethodHandler* Streaming(const protobuf::MethodDescriptor& method, Engine& engine,
                         const CallGuard& guard) {
  const protobuf::Message* prototype =
      protobuf::MessageFactory::generated_factory()->GetPrototype(method.input_type());
  const auto answer = [&, prototype, name = std::string(method.name())](
                          grpc::Service* /*service*/, grpc::ServerContext* context,
                          const grpc::ByteBuffer* bytes, Writer* writer) {
    return guard.Pass(name.c_str(), *context, [&] {
      const std::unique_ptr<protobuf::Message> request(prototype->New());
      // This frees the bytes, which would otherwise last as long as the call.
      if (!grpc::SerializationTraits<protobuf::Message>::Deserialize(
               const_cast<grpc::ByteBuffer*>(bytes), request.get())
               .ok()) {
        return absl::InternalError(absl::StrCat("the request is not a ", request->GetTypeName()));
      }
      GrpcCall call(*context, *writer);
      return Handle(engine, *request, call);
    });
  };
  return new grpc::internal::ServerStreamingHandler<grpc::Service, grpc::ByteBuffer, AnyResponse>(
      answer, nullptr);
}

MethodHandler* Listing(Engine& engine, const CallGuard& guard) {
  const auto answer = [&](grpc::Service* /*service*/, grpc::ServerContext* context,
                          const v1::ListModelsRequest* /*request*/,
                          v1::ListModelsResponse* response) {
    return guard.Pass("ListModels", *context, [&] {
      *response = ListModels(engine);
      return absl::OkStatus();
    });
  };
  return new grpc::internal::RpcMethodHandler<grpc::Service, v1::ListModelsRequest,
                                              v1::ListModelsResponse>(answer, nullptr);
}

}  // namespace

PlumeService::PlumeService(Engine& engine, const CallGuard& guard) {
  using grpc::internal::RpcMethod;
  for (int i = 0; i < PlumeApi().method_count(); ++i) {
    const protobuf::MethodDescriptor& method = *PlumeApi().method(i);
    const bool streams = method.server_streaming();
    AddMethod(new grpc::internal::RpcServiceMethod(
        paths_.emplace_back(PathOf(method)).c_str(),
        streams ? RpcMethod::SERVER_STREAMING : RpcMethod::NORMAL_RPC,
        streams ? Streaming(method, engine, guard) : Listing(engine, guard)));
  }
}

}  // namespace plume

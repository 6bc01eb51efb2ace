#include "client/rpc/client.h"

#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include "core/base/status.h"
#include "proto/api.h"

namespace plume {
namespace {

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// A tensor's pieces are consecutive, so only the last one can be continued.
void Join(v1::Result& whole, v1::Result& part) {
  auto& tensors = *whole.mutable_tensors();
  for (v1::Tensor& piece : *part.mutable_tensors()) {
    if (!tensors.empty() && tensors.rbegin()->name() == piece.name()) {
      tensors.rbegin()->mutable_data()->append(piece.data());
    } else {
      tensors.Add(std::move(piece));
    }
  }
  whole.mutable_annotations()->MergeFrom(part.annotations());
  whole.mutable_variant_scores()->MergeFrom(part.variant_scores());
  whole.set_more(part.more());
}

absl::Status ReadReplies(grpc::ClientContext& context, grpc::ClientReader<AnyResponse>& reader,
                         uint32_t expected, OnReply on_reply, OnProgress on_progress) {
  std::shared_ptr<const v1::Provenance> provenance;
  v1::Result whole;
  uint32_t delivered = 0;
  for (AnyResponse response; reader.Read(&response);) {
    if (!response.has_result()) {
      on_progress(response.sites_done(), response.sites());
      continue;
    }
    if (response.has_provenance()) provenance.reset(response.release_provenance());
    if (response.result().index() != delivered || delivered == expected || provenance == nullptr) {
      context.TryCancel();
      reader.Finish();
      return absl::InternalError("the server sent its results out of order, or no provenance");
    }
    if (whole.more()) {
      Join(whole, *response.mutable_result());
    } else {
      whole = std::move(*response.mutable_result());
    }
    if (whole.more()) continue;
    on_reply({provenance, std::exchange(whole, {})});
    ++delivered;
  }
  PLUME_RETURN_IF_ERROR(FromGrpc(reader.Finish()));
  if (delivered == expected) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("the server answered ", delivered, " of ", expected));
}

std::string PathFor(const google::protobuf::Descriptor* request) {
  for (int i = 0; i < PlumeApi().method_count(); ++i) {
    if (PlumeApi().method(i)->input_type() == request) return PathOf(*PlumeApi().method(i));
  }
  return "";
}

}  // namespace

// The two calls below are made as gRPC's generated stubs make them.
using grpc::internal::RpcMethod;

grpc::ClientContext* Client::WithToken(grpc::ClientContext& context) const {
  if (!connection_.token.empty())
    context.AddMetadata("authorization", "Bearer " + connection_.token);
  return &context;
}

absl::StatusOr<v1::ListModelsResponse> Client::ListModels() const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(60));
  const std::string path = PathFor(v1::ListModelsRequest::descriptor());
  v1::ListModelsResponse response;
  const absl::Status status = FromGrpc(grpc::internal::BlockingUnaryCall(
      connection_.channel.get(), RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC), WithToken(context),
      v1::ListModelsRequest(), &response));
  if (absl::IsUnavailable(status)) {
    return At("no Plume server answers at " + connection_.servers + ", or it differs in TLS",
              status);
  }
  PLUME_RETURN_IF_ERROR(status);
  return response;
}

absl::Status Client::Call(const google::protobuf::Message& request, OnReply on_reply,
                          OnProgress on_progress, const std::stop_token& stop) const {
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  return Call(context, request, on_reply, on_progress);
}

absl::Status Client::Call(grpc::ClientContext& context, const google::protobuf::Message& request,
                          OnReply on_reply, OnProgress on_progress) const {
  const std::string path = PathFor(request.GetDescriptor());
  const std::unique_ptr<grpc::ClientReader<AnyResponse>> reader(
      grpc::internal::ClientReaderFactory<AnyResponse>::Create(
          connection_.channel.get(), RpcMethod(path.c_str(), RpcMethod::SERVER_STREAMING),
          WithToken(context), request));
  const auto* inputs = InputsOf(request);
  const int expected = inputs == nullptr ? 1 : request.GetReflection()->FieldSize(request, inputs);
  return ReadReplies(context, *reader, expected, on_reply, on_progress);
}

}  // namespace plume

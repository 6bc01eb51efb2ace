#include "client/rpc/client.h"

#include <utility>

#include "core/base/status.h"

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

template <typename Response>
absl::Status ReadReplies(grpc::ClientContext& context, grpc::ClientReader<Response>& reader,
                         uint32_t expected, Client::OnReply on_reply,
                         Client::OnProgress on_progress = Client::IgnoreProgress) {
  v1::Provenance provenance;
  v1::Result whole;
  uint32_t delivered = 0;
  for (Response response; reader.Read(&response);) {
    if constexpr (requires { response.sites(); }) {
      if (!response.has_result()) {
        on_progress(response.sites_done(), response.sites());
        continue;
      }
    }
    if (response.has_provenance()) provenance = response.provenance();
    if (response.result().index() != delivered || delivered == expected) {
      context.TryCancel();
      reader.Finish();
      return absl::InternalError("the server sent its results out of order");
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

}  // namespace

Reply Reply::Failure(const absl::Status& status) {
  Reply reply;
  reply.result.mutable_error()->set_code(status.raw_code());
  reply.result.mutable_error()->set_message(status.message());
  return reply;
}

absl::StatusOr<const v1::Tensor*> Reply::Find(std::string_view name) const {
  for (const v1::Tensor& tensor : result.tensors()) {
    if (tensor.name() != name) continue;
    size_t bytes = tensor.data_type() == v1::DATA_TYPE_FLOAT16 ? 2 : 4;
    for (const size_t extent : tensor.shape()) bytes *= extent;
    if (bytes == tensor.data().size()) return &tensor;
  }
  return absl::InternalError(absl::StrCat("the server sent no whole tensor '", name, "'"));
}

grpc::ClientContext* Client::WithToken(grpc::ClientContext& context) const {
  if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
  return &context;
}

absl::StatusOr<v1::ListModelsResponse> Client::ListModels() const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(60));
  v1::ListModelsResponse response;
  PLUME_RETURN_IF_ERROR(FromGrpc(stub_->ListModels(WithToken(context), {}, &response)));
  return response;
}

absl::Status Client::Call(grpc::ClientContext& context, const v1::EmbedRequest& request,
                          OnReply on_reply) const {
  return ReadReplies(context, *stub_->Embed(WithToken(context), request), request.sequences_size(),
                     on_reply);
}

absl::Status Client::Call(grpc::ClientContext& context, const v1::PredictContactsRequest& request,
                          OnReply on_reply) const {
  return ReadReplies(context, *stub_->PredictContacts(WithToken(context), request),
                     request.sequences_size(), on_reply);
}

absl::Status Client::Call(grpc::ClientContext& context, const v1::TokenizeStructureRequest& request,
                          OnReply on_reply) const {
  return ReadReplies(context, *stub_->TokenizeStructure(WithToken(context), request),
                     request.backbones_size(), on_reply);
}

absl::Status Client::Call(grpc::ClientContext& context, const v1::AnnotateRequest& request,
                          OnReply on_reply) const {
  return ReadReplies(context, *stub_->Annotate(WithToken(context), request),
                     request.sequences_size(), on_reply);
}

absl::Status Client::Call(grpc::ClientContext& context, const v1::ClassifyRequest& request,
                          OnReply on_reply) const {
  return ReadReplies(context, *stub_->Classify(WithToken(context), request),
                     request.sequences_size(), on_reply);
}

absl::Status Client::Call(grpc::ClientContext& context, const v1::ScoreVariantsRequest& request,
                          OnReply on_reply, OnProgress on_progress) const {
  return ReadReplies(context, *stub_->ScoreVariants(WithToken(context), request), 1, on_reply,
                     on_progress);
}

}  // namespace plume

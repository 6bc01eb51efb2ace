#include "server/plume_service.h"

#include <utility>

#include "core/base/status.h"
#include "core/base/version.h"
#include "core/inference/pipeline.h"
#include "core/kernels/instruction_sets.h"
#include "server/queries.h"
#include "server/results.h"

namespace plume {
namespace {

// The two libraries number their codes alike. A long message would overflow the call's metadata.
grpc::Status ToGrpc(const absl::Status& status) {
  constexpr size_t kMaxMessageBytes = 2048;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxMessageBytes))};
}

v1::Provenance ProvenanceOf(const ServedModel& model, const Query& query) {
  v1::Provenance provenance;
  *provenance.mutable_model() = model.description;
  provenance.set_instruction_set(CurrentInstructionSet());
  provenance.set_plume_version(kVersion);
  provenance.mutable_layers()->Add(query.layers.begin(), query.layers.end());
  return provenance;
}

absl::Status UnlessGone(bool gone) {
  return gone ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

}  // namespace

template <typename Request, typename Response>
absl::Status PlumeService::Answer(grpc::ServerContext& context, const Request& request,
                                  v1::DataType type, grpc::ServerWriter<Response>& writer) {
  PLUME_ASSIGN_OR_RETURN(const ServedModel* model, models_.Find(request.model()));
  PLUME_ASSIGN_OR_RETURN(const Query query, ToQuery(request, model->encoder->info()));
  const std::vector<std::string_view> sequences(request.sequences().begin(),
                                                request.sequences().end());
  Response response;
  *response.mutable_provenance() = ProvenanceOf(*model, query);
  const auto send = [&](v1::Result part) {
    *response.mutable_result() = std::move(part);
    return UnlessGone(!writer.Write(std::exchange(response, {})));
  };
  uint32_t index = 0;
  const auto deliver = [&](absl::StatusOr<ProteinResult> result) {
    v1::Result message =
        ToMessage(std::exchange(result, absl::StatusOr<ProteinResult>()), query, type);
    message.set_index(index++);
    return SendInParts(std::move(message), send);
  };
  return RunPipeline(sequences, query, limits_, *model->encoder, scheduler_,
                     {deliver, [&] { return UnlessGone(context.IsCancelled()); }});
}

grpc::Status PlumeService::ListModels(grpc::ServerContext* /*context*/,
                                      const v1::ListModelsRequest* /*request*/,
                                      v1::ListModelsResponse* response) {
  for (const ServedModel& model : models_.all()) *response->add_models() = model.description;
  return grpc::Status::OK;
}

grpc::Status PlumeService::Embed(grpc::ServerContext* context, const v1::EmbedRequest* request,
                                 grpc::ServerWriter<v1::EmbedResponse>* writer) {
  return ToGrpc(Answer(*context, *request, request->data_type(), *writer));
}

grpc::Status PlumeService::PredictContacts(
    grpc::ServerContext* context, const v1::PredictContactsRequest* request,
    grpc::ServerWriter<v1::PredictContactsResponse>* writer) {
  return ToGrpc(Answer(*context, *request, v1::DATA_TYPE_FLOAT32, *writer));
}

}  // namespace plume

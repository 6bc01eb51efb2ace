#include "server/plume_service.h"

#include <utility>

#include "core/base/status.h"
#include "core/base/version.h"
#include "core/kernels/instruction_sets.h"
#include "server/queries.h"
#include "server/results.h"

namespace plume {
namespace {

v1::Provenance ProvenanceOf(const ServedModel& model, const Query& query) {
  v1::Provenance provenance;
  *provenance.mutable_model() = model.description;
  provenance.set_instruction_set(CurrentInstructionSet());
  provenance.set_plume_version(kVersion);
  provenance.mutable_layers()->Add(query.layers.begin(), query.layers.end());
  return provenance;
}

}  // namespace

template <typename Request, typename Response>
absl::Status PlumeService::Answer(grpc::ServerContext& context, const Request& request,
                                  v1::DataType type, grpc::ServerWriter<Response>& writer) {
  PLUME_ASSIGN_OR_RETURN(const ServedModel* model, models_.Find(request.model()));
  PLUME_ASSIGN_OR_RETURN(const Query query, ToQuery(request, model->encoder->info()));
  PLUME_RETURN_IF_ERROR(engine_.CheckCallSize(request.sequences_size(), 0));
  const std::vector<std::string_view> sequences(request.sequences().begin(),
                                                request.sequences().end());
  Response response;
  *response.mutable_provenance() = ProvenanceOf(*model, query);
  const auto send = [&](v1::Result part) {
    *response.mutable_result() = std::move(part);
    return UnlessCancelled(!writer.Write(std::exchange(response, {})));
  };
  uint32_t index = 0;
  const auto deliver = [&](absl::StatusOr<ProteinResult> result) {
    v1::Result message =
        ToMessage(std::exchange(result, absl::StatusOr<ProteinResult>()), query, type);
    message.set_index(index++);
    return SendInParts(std::move(message), send);
  };
  return engine_.Compute(*model, sequences, query,
                         {deliver, [&] { return UnlessCancelled(context.IsCancelled()); }});
}

grpc::Status PlumeService::ListModels(grpc::ServerContext* context,
                                      const v1::ListModelsRequest* /*request*/,
                                      v1::ListModelsResponse* response) {
  return gate_.Pass("ListModels", *context, [&] {
    for (const ServedModel& model : models_.all()) *response->add_models() = model.description;
    return absl::OkStatus();
  });
}

grpc::Status PlumeService::Embed(grpc::ServerContext* context, const v1::EmbedRequest* request,
                                 grpc::ServerWriter<v1::EmbedResponse>* writer) {
  return gate_.Pass("Embed", *context,
                    [&] { return Answer(*context, *request, request->data_type(), *writer); });
}

grpc::Status PlumeService::PredictContacts(
    grpc::ServerContext* context, const v1::PredictContactsRequest* request,
    grpc::ServerWriter<v1::PredictContactsResponse>* writer) {
  return gate_.Pass("PredictContacts", *context,
                    [&] { return Answer(*context, *request, v1::DATA_TYPE_FLOAT32, *writer); });
}

}  // namespace plume

#pragma once

#include "plume/v1/plume.grpc.pb.h"
#include "server/engine.h"
#include "server/gate.h"
#include "server/models.h"

namespace plume {

// plume.v1. Each call runs on a gRPC thread of its own, which waits while the scheduler computes.
class PlumeService final : public v1::PlumeService::Service {
 public:
  PlumeService(const Models& models, Engine& engine, const Gate& gate)
      : models_(models), engine_(engine), gate_(gate) {}

  grpc::Status ListModels(grpc::ServerContext* context, const v1::ListModelsRequest* request,
                          v1::ListModelsResponse* response) override;

  grpc::Status Embed(grpc::ServerContext* context, const v1::EmbedRequest* request,
                     grpc::ServerWriter<v1::EmbedResponse>* writer) override;

  grpc::Status PredictContacts(grpc::ServerContext* context,
                               const v1::PredictContactsRequest* request,
                               grpc::ServerWriter<v1::PredictContactsResponse>* writer) override;

  grpc::Status ScoreVariants(grpc::ServerContext* context, const v1::ScoreVariantsRequest* request,
                             grpc::ServerWriter<v1::ScoreVariantsResponse>* writer) override;

  grpc::Status Classify(grpc::ServerContext* context, const v1::ClassifyRequest* request,
                        grpc::ServerWriter<v1::ClassifyResponse>* writer) override;

  grpc::Status Annotate(grpc::ServerContext* context, const v1::AnnotateRequest* request,
                        grpc::ServerWriter<v1::AnnotateResponse>* writer) override;

  grpc::Status TokenizeStructure(
      grpc::ServerContext* context, const v1::TokenizeStructureRequest* request,
      grpc::ServerWriter<v1::TokenizeStructureResponse>* writer) override;

 private:
  template <typename Request, typename Response>
  absl::Status Answer(grpc::ServerContext& context, const Request& request, v1::DataType type,
                      grpc::ServerWriter<Response>& writer);

  const Models& models_;
  Engine& engine_;
  const Gate& gate_;
};

}  // namespace plume

#pragma once

#include "core/inference/protein_job.h"
#include "core/inference/scheduler.h"
#include "plume/v1/plume.grpc.pb.h"
#include "server/models.h"

namespace plume {

// plume.v1. Each call runs on a gRPC thread of its own, which waits while the scheduler computes.
class PlumeService final : public v1::PlumeService::Service {
 public:
  PlumeService(const Models& models, Scheduler& scheduler, const ProteinLimits& limits)
      : models_(models), scheduler_(scheduler), limits_(limits) {}

  grpc::Status ListModels(grpc::ServerContext* context, const v1::ListModelsRequest* request,
                          v1::ListModelsResponse* response) override;

  grpc::Status Embed(grpc::ServerContext* context, const v1::EmbedRequest* request,
                     grpc::ServerWriter<v1::EmbedResponse>* writer) override;

  grpc::Status PredictContacts(grpc::ServerContext* context,
                               const v1::PredictContactsRequest* request,
                               grpc::ServerWriter<v1::PredictContactsResponse>* writer) override;

 private:
  template <typename Request, typename Response>
  absl::Status Answer(grpc::ServerContext& context, const Request& request, v1::DataType type,
                      grpc::ServerWriter<Response>& writer);

  const Models& models_;
  Scheduler& scheduler_;
  ProteinLimits limits_;
};

}  // namespace plume

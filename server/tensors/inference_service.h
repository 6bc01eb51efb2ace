#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "inference/open_inference.grpc.pb.h"
#include "server/grpc/call_guard.h"
#include "server/tensors/tensor_model.h"

namespace plume {

// The calls that need the token read their own requests, once they have checked it.
using InferenceBase = inference::GRPCInferenceService::WithStreamedUnaryMethod_ServerMetadata<
    inference::GRPCInferenceService::WithStreamedUnaryMethod_ModelMetadata<
        inference::GRPCInferenceService::WithStreamedUnaryMethod_ModelConfig<
            inference::GRPCInferenceService::WithStreamedUnaryMethod_ModelInfer<
                inference::GRPCInferenceService::Service>>>>;

// The Open Inference Protocol, for the protein models and the tensor operations.
class InferenceService final : public InferenceBase {
 public:
  InferenceService(Engine& engine, CallGuard& guard);

  void SetNotReady() { ready_ = false; }

  grpc::Status ServerLive(grpc::ServerContext* context, const inference::ServerLiveRequest* request,
                          inference::ServerLiveResponse* response) override;
  grpc::Status ServerReady(grpc::ServerContext* context,
                           const inference::ServerReadyRequest* request,
                           inference::ServerReadyResponse* response) override;
  grpc::Status ModelReady(grpc::ServerContext* context, const inference::ModelReadyRequest* request,
                          inference::ModelReadyResponse* response) override;
  grpc::Status StreamedServerMetadata(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<inference::ServerMetadataRequest,
                                inference::ServerMetadataResponse>* stream) override;
  grpc::Status StreamedModelMetadata(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<inference::ModelMetadataRequest, inference::ModelMetadataResponse>*
          stream) override;
  grpc::Status StreamedModelConfig(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<inference::ModelConfigRequest, inference::ModelConfigResponse>*
          stream) override;
  grpc::Status StreamedModelInfer(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<inference::ModelInferRequest, inference::ModelInferResponse>*
          stream) override;

 private:
  absl::StatusOr<const TensorModel*> Find(const std::string& name,
                                          const std::string& version) const;

  std::vector<TensorModel> models_;
  size_t max_reply_mib_;
  CallGuard& guard_;
  std::atomic<bool> ready_ = true;
};

}  // namespace plume

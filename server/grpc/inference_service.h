#pragma once

#include "inference/open_inference.grpc.pb.h"
#include "server/grpc/call_guard.h"
#include "server/tensors/inference_protocol.h"

namespace plume {

// The calls that need the token read their own requests, once they have checked it.
using InferenceBase = inference::GRPCInferenceService::WithStreamedUnaryMethod_ServerMetadata<
    inference::GRPCInferenceService::WithStreamedUnaryMethod_ModelMetadata<
        inference::GRPCInferenceService::WithStreamedUnaryMethod_ModelConfig<
            inference::GRPCInferenceService::WithStreamedUnaryMethod_ModelInfer<
                inference::GRPCInferenceService::Service>>>>;

// The Open Inference Protocol over gRPC.
class InferenceService final : public InferenceBase {
 public:
  InferenceService(const InferenceProtocol& protocol, CallGuard& guard)
      : protocol_(protocol), guard_(guard) {}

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
  const InferenceProtocol& protocol_;
  CallGuard& guard_;
};

}  // namespace plume

#include "server/grpc/inference_service.h"

namespace plume {

grpc::Status InferenceService::ServerLive(grpc::ServerContext* /*context*/,
                                          const inference::ServerLiveRequest* /*request*/,
                                          inference::ServerLiveResponse* response) {
  response->set_live(true);
  return grpc::Status::OK;
}

grpc::Status InferenceService::ServerReady(grpc::ServerContext* /*context*/,
                                           const inference::ServerReadyRequest* /*request*/,
                                           inference::ServerReadyResponse* response) {
  response->set_ready(protocol_.ready());
  return grpc::Status::OK;
}

grpc::Status InferenceService::ModelReady(grpc::ServerContext* /*context*/,
                                          const inference::ModelReadyRequest* request,
                                          inference::ModelReadyResponse* response) {
  response->set_ready(protocol_.ModelReady(request->name(), request->version()));
  return grpc::Status::OK;
}

grpc::Status InferenceService::StreamedServerMetadata(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ServerMetadataRequest, inference::ServerMetadataResponse>*
        stream) {
  return guard_.Answer("ServerMetadata", *context, *stream,
                       [](const auto& /*request*/, auto& response) {
                         response = InferenceProtocol::ServerMetadata();
                         return absl::OkStatus();
                       });
}

grpc::Status InferenceService::StreamedModelMetadata(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ModelMetadataRequest, inference::ModelMetadataResponse>*
        stream) {
  return guard_.Answer(
      "ModelMetadata", *context, *stream, [&](const auto& request, auto& response) {
        return protocol_.ModelMetadata(request.name(), request.version(), response);
      });
}

grpc::Status InferenceService::StreamedModelConfig(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ModelConfigRequest, inference::ModelConfigResponse>*
        stream) {
  return guard_.Answer("ModelConfig", *context, *stream, [&](const auto& request, auto& response) {
    return protocol_.ModelConfig(request.name(), request.version(), *response.mutable_config());
  });
}

grpc::Status InferenceService::StreamedModelInfer(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ModelInferRequest, inference::ModelInferResponse>*
        stream) {
  return guard_.Answer("ModelInfer", *context, *stream, [&](const auto& request, auto& response) {
    return protocol_.Infer(request, response, [&] { return context->IsCancelled(); });
  });
}

}  // namespace plume

#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "inference/open_inference.grpc.pb.h"
#include "server/grpc/call_guard.h"
#include "server/tensors/tensor_model.h"

namespace plume {

// The Open Inference Protocol, for the protein models and the tensor operations.
class InferenceService final : public inference::GRPCInferenceService::Service {
 public:
  InferenceService(Engine& engine, const CallGuard& guard);

  void SetNotReady() { ready_ = false; }

  grpc::Status ServerLive(grpc::ServerContext* context, const inference::ServerLiveRequest* request,
                          inference::ServerLiveResponse* response) override;
  grpc::Status ServerReady(grpc::ServerContext* context,
                           const inference::ServerReadyRequest* request,
                           inference::ServerReadyResponse* response) override;
  grpc::Status ModelReady(grpc::ServerContext* context, const inference::ModelReadyRequest* request,
                          inference::ModelReadyResponse* response) override;
  grpc::Status ServerMetadata(grpc::ServerContext* context,
                              const inference::ServerMetadataRequest* request,
                              inference::ServerMetadataResponse* response) override;
  grpc::Status ModelMetadata(grpc::ServerContext* context,
                             const inference::ModelMetadataRequest* request,
                             inference::ModelMetadataResponse* response) override;
  grpc::Status ModelInfer(grpc::ServerContext* context, const inference::ModelInferRequest* request,
                          inference::ModelInferResponse* response) override;

 private:
  absl::StatusOr<const TensorModel*> Find(const std::string& name,
                                          const std::string& version) const;

  std::vector<TensorModel> models_;
  size_t max_reply_mib_;
  const CallGuard& guard_;
  std::atomic<bool> ready_ = true;
};

}  // namespace plume

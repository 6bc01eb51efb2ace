#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/tensors/tensor_model.h"

namespace plume {

// The Open Inference Protocol for the protein models and the tensor operations, with no transport.
// An empty version means a model's only one. Thread-safe.
class InferenceProtocol {
 public:
  explicit InferenceProtocol(Engine& engine);

  void SetNotReady() { ready_ = false; }
  bool ready() const { return ready_; }

  bool ModelReady(const std::string& name, const std::string& version) const {
    return ready_ && Find(name, version).ok();
  }

  static inference::ServerMetadataResponse ServerMetadata();
  absl::Status ModelMetadata(const std::string& name, const std::string& version,
                             inference::ModelMetadataResponse& response) const;
  absl::Status ModelConfig(const std::string& name, const std::string& version,
                           inference::ModelConfig& config) const;
  absl::Status Infer(const inference::ModelInferRequest& request,
                     inference::ModelInferResponse& response,
                     absl::FunctionRef<bool()> is_cancelled) const;

 private:
  absl::StatusOr<const TensorModel*> Find(const std::string& name,
                                          const std::string& version) const;

  std::vector<TensorModel> models_;
  size_t max_reply_mib_;
  std::atomic<bool> ready_ = true;
};

}  // namespace plume

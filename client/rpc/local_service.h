#pragma once

#include <memory>
#include <utility>

#include "client/rpc/service.h"
#include "core/engine/engine.h"

namespace plume {

// Calls the server's handlers directly, on an engine of its own.
class LocalService final : public Service {
 public:
  explicit LocalService(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}

  Engine& engine() const { return *engine_; }

  size_t replicas() const override { return 1; }
  absl::StatusOr<v1::ListModelsResponse> ListModels() const override;
  absl::Status Call(const google::protobuf::Message& request, OnReply on_reply,
                    OnProgress on_progress, const std::stop_token& stop) const override;

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace plume

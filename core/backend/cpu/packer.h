#pragma once

#include "absl/status/status.h"
#include "core/backend/cpu/kernels/layer_norm.h"
#include "core/backend/cpu/kernels/linear.h"
#include "core/checkpoints/stored_layers.h"

namespace plume {

// Lays a checkpoint's layers out for the kernels. After a failed read it gives empty layers, so
// that a model is packed as a plain list and checked once.
class Packer {
 public:
  explicit Packer(ThreadPool& pool) : pool_(pool) {}

  Linear operator()(const StoredLinear& stored, Precision precision = Precision::kFloat32) {
    Linear layer;
    if (!status_.ok()) return layer;
    status_ = stored.Read([&](std::span<const ConstMatrixView> parts) {
      layer = Linear(parts, stored.bias, pool_, precision);
    });
    return layer;
  }

  LayerNorm operator()(const StoredNorm& stored) const {
    return {stored.gamma, stored.beta, stored.epsilon};
  }

  const absl::Status& status() const { return status_; }

 private:
  ThreadPool& pool_;
  absl::Status status_;
};

}  // namespace plume

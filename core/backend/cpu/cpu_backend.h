#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/backend/backend.h"
#include "core/backend/precision.h"
#include "core/base/teams.h"

namespace plume {

// For each, 0 or empty leaves the choice to the back end.
struct CpuOptions {
  size_t threads = 0;
  size_t workers = 0;
  std::string instruction_set;
  Precision precision = Precision::kFloat32;
  size_t batch_tokens = 0;
};

// A worker is a group of cores, which idle workers join.
class CpuBackend final : public Backend {
 public:
  // The instruction set is switched for the whole process.
  static absl::StatusOr<std::unique_ptr<CpuBackend>> Create(const CpuOptions& options);

  Capacity capacity() const override { return {teams_.size(), 1, batch_tokens_}; }
  std::string instruction_set() const override;
  absl::StatusOr<std::unique_ptr<Encoder>> Load(const Transformer& model) override;
  void Submit(size_t worker, Batch batch) override;

  // Other work for that worker's threads. Waits for it.
  void Run(size_t worker, absl::FunctionRef<void(ThreadPool&)> work);

 private:
  CpuBackend(const CpuOptions& options, std::span<const CoreGroup> groups);

  Precision precision_;
  size_t batch_tokens_;
  Teams teams_;
};

}  // namespace plume

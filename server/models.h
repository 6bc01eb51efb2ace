#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/thread_pool.h"
#include "core/encoder/encoder.h"
#include "core/structure/structure_encoder.h"
#include "plume/v1/model.pb.h"

namespace plume {

enum class ModelInput : uint8_t { kSequences, kStructures };

struct ServedModel {
  v1::Model description;
  // Exactly one of these is set.
  std::unique_ptr<Encoder> encoder;
  std::unique_ptr<StructureEncoder> structure_encoder;
};

// The models of one server. All are loaded at the start, so no request can cause a file to be read.
class Models {
 public:
  // Downloads those that are hub ids and not cached. `pool` must outlive the result.
  static absl::StatusOr<Models> Load(const std::vector<std::string>& names, ThreadPool& pool);

  const std::vector<ServedModel>& all() const { return models_; }

  // An empty name means the first that takes this input.
  absl::StatusOr<const ServedModel*> Find(std::string_view name, ModelInput input) const;

 private:
  std::vector<ServedModel> models_;
};

// Brings the cache up to date with the hub, and returns the model's folder in it.
absl::StatusOr<std::filesystem::path> DownloadModel(const std::string& name);

}  // namespace plume

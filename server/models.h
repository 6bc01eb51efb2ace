#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/backend/encoder.h"
#include "core/base/thread_pool.h"
#include "core/checkpoints/model_files.h"
#include "core/tasks/labels/label_head.h"
#include "core/tasks/structure/structure_encoder.h"
#include "plume/v1/model.pb.h"
#include "server/options.h"

namespace plume {

enum class ModelInput : uint8_t { kSequences, kStructures };

struct ServedHead {
  std::string name;
  LabelHead head;
};

struct ServedModel {
  v1::Model description;
  ModelFiles files;
  // Exactly one of these is set.
  std::unique_ptr<Encoder> encoder;
  std::unique_ptr<StructureEncoder> structure_encoder;
  std::vector<ServedHead> label_heads;
};

// The models of one server. All are loaded at the start, so no request can cause a file to be read.
class Models {
 public:
  // Downloads those that are hub ids and not cached, and gives each head to the model that it was
  // fitted to. `pool` must outlive the result.
  static absl::StatusOr<Models> Load(const ServerOptions& options, ThreadPool& pool);

  const std::vector<ServedModel>& all() const { return models_; }

  // An empty name means the first that takes this input.
  absl::StatusOr<const ServedModel*> Find(std::string_view name, ModelInput input) const;

  // An empty name means the first model's first.
  absl::StatusOr<std::pair<const ServedModel*, const LabelHead*>> FindLabelHead(
      std::string_view name) const;

 private:
  std::vector<ServedModel> models_;
};

// Brings the cache up to date with the hub, and returns the model's folder in it.
absl::StatusOr<std::filesystem::path> DownloadModel(const std::string& name);

}  // namespace plume

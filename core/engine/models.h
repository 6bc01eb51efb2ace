#pragma once

#include <any>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/backend/backend.h"
#include "core/base/thread_pool.h"
#include "core/checkpoints/model_files.h"
#include "core/engine/options.h"
#include "core/model/head_folder.h"

namespace plume {

struct Backends;

struct LoadedHead {
  std::string name;
  std::string kind;
  std::string checksum;
  size_t labels = 0;
  std::any contents;  // Whatever its task keeps.
};

// A model that is no transformer, and which its task runs on the host's cores.
class HostModel {
 public:
  virtual ~HostModel() = default;

  virtual ModelInfo info() const = 0;
  virtual absl::Status WarmUp(ThreadPool& pool) const = 0;
};

// What the tasks teach the engine to load.
struct Catalogue {
  struct HeadKind {
    const char* name;
    bool one_per_model;
    // Fills in `loaded`, or changes the model before it is packed.
    absl::Status (*attach)(StoredHead stored, Transformer& model, LoadedHead& loaded);
  };

  struct HostModelKind {
    bool (*recognises)(const WeightFiles&);
    absl::StatusOr<std::unique_ptr<HostModel>> (*load)(const WeightFiles&, ThreadPool&);
  };

  std::vector<HeadKind> heads;
  std::vector<HostModelKind> host_models;
};

struct LoadedModel {
  // What a head that is fitted to it records. Reads all its files.
  absl::StatusOr<EncoderIdentity> Identify() const;

  std::string name;      // As it was given.
  std::string checksum;  // Only if it has no hub revision.
  ModelFiles files;
  ModelInfo info;
  Precision precision = Precision::kFloat32;
  std::string instruction_set;
  // Exactly one of these two is set.
  std::unique_ptr<Encoder> encoder;
  std::unique_ptr<HostModel> host_model;
  std::vector<LoadedHead> heads;
};

enum class ModelInput : uint8_t { kSequences, kStructures };

// The models of one engine. All are loaded at the start, so no call can cause a file to be read.
class Models {
 public:
  using RunOnHost = absl::FunctionRef<void(absl::FunctionRef<void(ThreadPool&)>)>;

  // Downloads those that are hub ids and not cached, and gives each head to the model that it was
  // fitted to.
  static absl::StatusOr<Models> Load(const EngineOptions& options, const Catalogue& catalogue,
                                     const Backends& backends, RunOnHost on_host);

  const std::vector<LoadedModel>& all() const { return models_; }

  // An empty name means the first that takes this input.
  absl::StatusOr<const LoadedModel*> Find(std::string_view name, ModelInput input) const;

  // An empty name means the first of that kind.
  absl::StatusOr<std::pair<const LoadedModel*, const LoadedHead*>> FindHead(
      std::string_view kind, std::string_view name) const;

 private:
  std::vector<LoadedModel> models_;
};

}  // namespace plume

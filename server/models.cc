#include "server/models.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/checkpoints/model_files.h"
#include "core/encoder/cpu_encoder.h"
#include "core/sequences/windows.h"

namespace plume {
namespace {

v1::Model Describe(const EncoderInfo& info) {
  v1::Model model;
  model.set_family("esm2");
  model.set_layers(info.layers);
  model.set_width(info.width);
  model.set_heads(info.heads);
  model.set_window_residues(kWindowResidues);
  model.set_precision("float32");
  model.add_capabilities(v1::CAPABILITY_EMBEDDINGS);
  if (info.logits.ok()) model.add_capabilities(v1::CAPABILITY_LOGITS);
  if (info.contacts.ok()) model.add_capabilities(v1::CAPABILITY_CONTACTS);
  return model;
}

v1::Model Describe(const StructureEncoder& encoder) {
  v1::Model model;
  model.set_family("esm3-structure-encoder");
  model.set_layers(encoder.layers());
  model.set_width(encoder.latent_width());
  model.set_heads(encoder.heads());
  model.set_precision("float32");
  model.add_capabilities(v1::CAPABILITY_STRUCTURE_TOKENS);
  return model;
}

absl::StatusOr<ServedModel> LoadModel(const std::string& name, ThreadPool& pool) {
  PLUME_ASSIGN_OR_RETURN(const ModelFiles files,
                         FindModelFiles(name, HubOptions::FromEnvironment()));
  PLUME_ASSIGN_OR_RETURN(const WeightFiles tensors, OpenWeightFiles(files.weights));
  ServedModel model;
  if (IsStructureEncoder(tensors)) {
    absl::StatusOr<StructureWeights> weights = LoadStructureWeights(tensors, pool);
    PLUME_RETURN_IF_ERROR(At(files.Place(), weights.status()));
    model.structure_encoder = std::make_unique<StructureEncoder>(*std::move(weights), pool);
    model.description = Describe(*model.structure_encoder);
  } else {
    PLUME_ASSIGN_OR_RETURN(Esm2Weights weights, LoadEsm2Weights(files, tensors, pool));
    model.encoder = MakeCpuEncoder(std::move(weights), pool);
    model.description = Describe(model.encoder->info());
  }
  model.description.set_name(name);
  model.description.set_revision(files.folder.revision);
  if (files.folder.revision.empty()) {
    PLUME_ASSIGN_OR_RETURN(*model.description.mutable_checksum(), files.Checksum());
  }
  return model;
}

}  // namespace

absl::StatusOr<Models> Models::Load(const std::vector<std::string>& names, ThreadPool& pool) {
  Models models;
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) {
      return InvalidArgument("model '", name, "' is given twice");
    }
    PLUME_ASSIGN_OR_RETURN(models.models_.emplace_back(), LoadModel(name, pool));
  }
  return models;
}

absl::StatusOr<const ServedModel*> Models::Find(std::string_view name, ModelInput input) const {
  const char* wanted = input == ModelInput::kStructures ? "structures" : "sequences";
  std::vector<std::string_view> names;
  for (const ServedModel& model : models_) {
    const bool fits = (model.structure_encoder != nullptr) == (input == ModelInput::kStructures);
    if (name.empty() ? fits : name == model.description.name()) {
      if (fits) return &model;
      return absl::FailedPreconditionError(absl::StrCat(name, " does not take ", wanted));
    }
    names.push_back(model.description.name());
  }
  constexpr size_t kMostQuoted = 100;
  return absl::NotFoundError(absl::StrCat(
      "this server has no model ",
      name.empty() ? absl::StrCat("that takes ", wanted)
                   : absl::StrCat("'", absl::CHexEscape(name.substr(0, kMostQuoted)), "'"),
      "; it has ", absl::StrJoin(names, ", ")));
}

absl::StatusOr<std::filesystem::path> DownloadModel(const std::string& name) {
  HubOptions options = HubOptions::FromEnvironment();
  options.refresh = true;
  PLUME_ASSIGN_OR_RETURN(const ModelFiles files, FindModelFiles(name, options));
  return files.folder.path;
}

}  // namespace plume

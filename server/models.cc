#include "server/models.h"

#include <utility>

#include "absl/crc/crc32c.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/checkpoints/hub.h"
#include "core/checkpoints/mapped_file.h"
#include "core/encoder/cpu_encoder.h"
#include "core/sequences/windows.h"

namespace plume {
namespace {

absl::StatusOr<ModelFolder> FindFiles(const std::string& name, bool refresh) {
  HubOptions options = HubOptions::FromEnvironment();
  options.refresh = refresh;
  return FindModel(name, {kConfigFile, kWeightsFile}, options);
}

absl::StatusOr<std::string> Checksum(const std::filesystem::path& folder) {
  constexpr size_t kStep = size_t{32} << 20;
  absl::crc32c_t sum{0};
  for (const char* name : {kConfigFile, kWeightsFile}) {
    PLUME_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(folder / name));
    for (size_t offset = 0; offset < file.bytes().size(); offset += kStep) {
      sum = absl::ExtendCrc32c(sum, file.bytes().substr(offset, kStep));
      file.ReleasePages();
    }
  }
  return absl::StrCat("crc32c:", sum);
}

v1::Model Describe(const std::string& name, const std::string& revision, const EncoderInfo& info) {
  v1::Model model;
  model.set_name(name);
  model.set_revision(revision);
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

}  // namespace

absl::StatusOr<Models> Models::Load(const std::vector<std::string>& names, ThreadPool& pool) {
  Models models;
  for (const std::string& name : names) {
    if (models.Find(name).ok()) return InvalidArgument("model '", name, "' is given twice");
    PLUME_ASSIGN_OR_RETURN(const ModelFolder folder, FindFiles(name, /*refresh=*/false));
    PLUME_ASSIGN_OR_RETURN(Esm2Weights weights, LoadEsm2Weights(folder.path, pool));
    std::unique_ptr<Encoder> encoder = MakeCpuEncoder(std::move(weights), pool);
    v1::Model description = Describe(name, folder.revision, encoder->info());
    if (folder.revision.empty()) {
      PLUME_ASSIGN_OR_RETURN(*description.mutable_checksum(), Checksum(folder.path));
    }
    models.models_.push_back({std::move(description), std::move(encoder)});
  }
  return models;
}

absl::StatusOr<const ServedModel*> Models::Find(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const ServedModel& model : models_) {
    if (name.empty() || name == model.description.name()) return &model;
    names.push_back(model.description.name());
  }
  constexpr size_t kMostQuoted = 100;
  return absl::NotFoundError(absl::StrCat("this server has no model '",
                                          absl::CHexEscape(name.substr(0, kMostQuoted)),
                                          "'; it has ", absl::StrJoin(names, ", ")));
}

absl::StatusOr<std::filesystem::path> DownloadModel(const std::string& name) {
  PLUME_ASSIGN_OR_RETURN(const ModelFolder folder, FindFiles(name, /*refresh=*/true));
  return folder.path;
}

}  // namespace plume

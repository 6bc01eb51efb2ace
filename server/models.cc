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

struct WantedModel {
  std::string name;
  std::string location;  // The name, or the very commit that a head was fitted to.
};

using HeadsByName = std::vector<std::pair<std::string, StoredHead>>;

absl::StatusOr<std::vector<WantedModel>> ChooseModels(const std::vector<std::string>& names,
                                                      const HeadsByName& heads) {
  std::vector<WantedModel> wanted;
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1)
      return InvalidArgument("model '", name, "' is given twice");
    wanted.push_back({name, name});
  }
  if (!wanted.empty()) return wanted;
  for (const auto& [folder, head] : heads) {
    const auto& [name, revision, checksum] = head.encoder;
    if (std::ranges::count(wanted, name, &WantedModel::name) > 0) continue;
    wanted.push_back({name, revision.empty() ? name : absl::StrCat(name, "@", revision)});
  }
  if (wanted.empty()) wanted.push_back({kDefaultModel, kDefaultModel});
  return wanted;
}

absl::Status Attach(const std::string& name, StoredHead stored, ServedModel& model) {
  v1::Head& description = *model.description.add_fitted_heads();
  description.set_name(name);
  description.set_kind(stored.kind);
  description.set_checksum(stored.checksum);
  if (stored.kind != kLabelHeadKind) return InvalidArgument("its kind is not 'labels'");
  PLUME_ASSIGN_OR_RETURN(LabelHead head, LabelHead::FromStored(std::move(stored)));
  if (model.encoder == nullptr || head.width() != model.encoder->info().width) {
    return InvalidArgument("its tensors do not fit the model's width");
  }
  description.set_labels(head.labels.size());
  if (model.label_heads.empty()) model.description.add_capabilities(v1::CAPABILITY_LABELS);
  model.label_heads.push_back({name, std::move(head)});
  return absl::OkStatus();
}

// Takes the heads that were fitted to this model out of `heads`.
absl::Status AttachHeads(HeadsByName& heads, ServedModel& model) {
  if (heads.empty()) return absl::OkStatus();
  std::string checksum = model.description.checksum();
  if (checksum.empty()) {
    PLUME_ASSIGN_OR_RETURN(checksum, model.files.Checksum());
  }
  for (auto& [name, head] : std::exchange(heads, {})) {
    if (head.encoder.checksum != checksum) {
      heads.emplace_back(name, std::move(head));
    } else {
      PLUME_RETURN_IF_ERROR(At(name, Attach(name, std::move(head), model)));
    }
  }
  return absl::OkStatus();
}

absl::Status NotServed(std::string_view what, std::string_view name,
                       const std::vector<std::string_view>& names) {
  constexpr size_t kMostQuoted = 100;
  const std::string quoted = absl::StrCat(" '", absl::CHexEscape(name.substr(0, kMostQuoted)), "'");
  return absl::NotFoundError(absl::StrCat("this server has no ", what, name.empty() ? "" : quoted,
                                          "; it has ",
                                          names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

absl::StatusOr<ServedModel> LoadModel(const WantedModel& wanted, ThreadPool& pool) {
  PLUME_ASSIGN_OR_RETURN(const ModelFiles files,
                         FindModelFiles(wanted.location, HubOptions::FromEnvironment()));
  PLUME_ASSIGN_OR_RETURN(const WeightFiles tensors, OpenWeightFiles(files.weights));
  ServedModel model = {.files = files};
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
  model.description.set_name(wanted.name);
  model.description.set_revision(files.folder.revision);
  if (files.folder.revision.empty()) {
    PLUME_ASSIGN_OR_RETURN(*model.description.mutable_checksum(), files.Checksum());
  }
  return model;
}

}  // namespace

absl::StatusOr<Models> Models::Load(const ServerOptions& options, ThreadPool& pool) {
  HeadsByName heads;
  for (const std::string& name : options.heads) {
    PLUME_ASSIGN_OR_RETURN(heads.emplace_back(name, StoredHead()).second, LoadHead(name));
  }
  PLUME_ASSIGN_OR_RETURN(const std::vector<WantedModel> wanted,
                         ChooseModels(options.models, heads));
  Models models;
  for (const WantedModel& model : wanted) {
    PLUME_ASSIGN_OR_RETURN(models.models_.emplace_back(), LoadModel(model, pool));
    PLUME_RETURN_IF_ERROR(AttachHeads(heads, models.models_.back()));
  }
  if (heads.empty()) return models;
  const auto& [name, revision, checksum] = heads[0].second.encoder;
  return absl::FailedPreconditionError(absl::StrCat(
      "the head ", heads[0].first, " was fitted to another encoder; give --model ", name,
      revision.empty() ? " as it was then" : "@" + revision, ", or a copy of its files"));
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
  return NotServed(name.empty() ? absl::StrCat("model that takes ", wanted) : "model", name, names);
}

absl::StatusOr<std::pair<const ServedModel*, const LabelHead*>> Models::FindLabelHead(
    std::string_view name) const {
  std::vector<std::string_view> names;
  for (const ServedModel& model : models_) {
    for (const ServedHead& served : model.label_heads) {
      if (name.empty() || name == served.name) return std::pair(&model, &served.head);
      names.push_back(served.name);
    }
  }
  return NotServed("label head", name, names);
}

absl::StatusOr<std::filesystem::path> DownloadModel(const std::string& name) {
  HubOptions options = HubOptions::FromEnvironment();
  options.refresh = true;
  PLUME_ASSIGN_OR_RETURN(const ModelFiles files, FindModelFiles(name, options));
  return files.folder.path;
}

}  // namespace plume

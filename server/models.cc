#include "server/models.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "core/backend/cpu/cpu_encoder.h"
#include "core/base/status.h"
#include "core/checkpoints/model_files.h"
#include "core/model/load_transformer.h"
#include "core/tasks/contacts/stored_contact_head.h"

namespace plume {
namespace {

v1::Model Describe(const ModelInfo& info, Precision precision) {
  v1::Model model;
  model.set_family(info.family);
  model.set_layers(info.layers);
  model.set_width(info.width);
  model.set_heads(info.heads);
  model.set_window_residues(info.window_residues);
  model.set_precision(NameOf(precision));
  model.add_capabilities(v1::CAPABILITY_EMBEDDINGS);
  if (info.logits.ok()) model.add_capabilities(v1::CAPABILITY_LOGITS);
  if (info.contacts.ok()) model.add_capabilities(v1::CAPABILITY_CONTACTS);
  if (info.classifier.ok()) {
    constexpr std::array<const char*, 3> kLinks = {"none", "softmax", "sigmoid"};
    model.add_capabilities(v1::CAPABILITY_CLASSES);
    model.set_class_link(kLinks[static_cast<size_t>(info.classifier->link)]);
  }
  return model;
}

v1::Model Describe(const StructureEncoder& encoder) {
  v1::Model model;
  model.set_family("esm3-structure-encoder");
  model.set_layers(encoder.layers());
  model.set_width(encoder.latent_width());
  model.set_heads(encoder.heads());
  model.set_precision(NameOf(Precision::kFloat32));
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

// Adds a label head to the model, or puts a contact head in the place of its own.
absl::Status Attach(const std::string& name, StoredHead stored, Transformer& weights,
                    ServedModel& model) {
  const bool second_for_contacts =
      std::ranges::count(model.description.fitted_heads(), kContactHeadKind, &v1::Head::kind) > 0;
  v1::Head& description = *model.description.add_fitted_heads();
  description.set_name(name);
  description.set_kind(stored.kind);
  description.set_checksum(stored.checksum);
  if (stored.kind == kContactHeadKind) {
    if (second_for_contacts) return InvalidArgument("a model takes only one contact head");
    PLUME_ASSIGN_OR_RETURN(
        weights.contact_head,
        ContactHeadFrom(std::move(stored), weights.info.layers, weights.info.heads));
    weights.info.contacts = absl::OkStatus();
    return absl::OkStatus();
  }
  if (stored.kind != kLabelHeadKind) return InvalidArgument("its kind is not labels or contacts");
  PLUME_ASSIGN_OR_RETURN(LabelHead head, LabelHead::FromStored(std::move(stored)));
  if (head.width() != weights.info.width)
    return InvalidArgument("it does not have the model's width");
  description.set_labels(head.labels.size());
  model.label_heads.push_back({name, std::move(head)});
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

// Takes the heads that were fitted to it out of `heads`.
absl::StatusOr<ServedModel> LoadModel(const WantedModel& wanted, Precision precision,
                                      HeadsByName& heads, ThreadPool& pool) {
  PLUME_ASSIGN_OR_RETURN(const ModelFiles files,
                         FindModelFiles(wanted.location, HubOptions::FromEnvironment()));
  PLUME_ASSIGN_OR_RETURN(const WeightFiles tensors, OpenWeightFiles(files.weights));
  ServedModel model = {.files = files};
  model.description.set_name(wanted.name);
  model.description.set_revision(files.folder.revision);
  std::string checksum;
  if (files.folder.revision.empty() || !heads.empty()) {
    PLUME_ASSIGN_OR_RETURN(checksum, files.Checksum());
  }
  if (files.folder.revision.empty()) model.description.set_checksum(checksum);

  if (IsStructureEncoder(tensors)) {
    absl::StatusOr<StructureWeights> weights = LoadStructureWeights(tensors, pool);
    PLUME_RETURN_IF_ERROR(At(files.Place(), weights.status()));
    model.structure_encoder = std::make_unique<StructureEncoder>(*std::move(weights), pool);
    model.description.MergeFrom(Describe(*model.structure_encoder));
    return model;
  }
  PLUME_ASSIGN_OR_RETURN(Transformer weights, LoadTransformer(files, tensors));
  for (auto& [name, head] : std::exchange(heads, {})) {
    if (head.encoder.checksum != checksum) {
      heads.emplace_back(name, std::move(head));
    } else {
      PLUME_RETURN_IF_ERROR(At(name, Attach(name, std::move(head), weights, model)));
    }
  }
  auto encoder = MakeCpuEncoder(weights, precision, pool);
  PLUME_RETURN_IF_ERROR(At(files.Place(), encoder.status()));
  model.encoder = *std::move(encoder);
  model.description.MergeFrom(Describe(weights.info, precision));
  if (!model.label_heads.empty()) model.description.add_capabilities(v1::CAPABILITY_LABELS);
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
    PLUME_ASSIGN_OR_RETURN(models.models_.emplace_back(),
                           LoadModel(model, options.precision, heads, pool));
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

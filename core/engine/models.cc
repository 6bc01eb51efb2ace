#include "core/engine/models.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/engine/backends.h"
#include "core/model/load_transformer.h"

namespace plume {
namespace {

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

absl::Status NotServed(std::string_view what, std::string_view name,
                       const std::vector<std::string_view>& names) {
  constexpr size_t kMostQuoted = 100;
  const std::string quoted = absl::StrCat(" '", absl::CHexEscape(name.substr(0, kMostQuoted)), "'");
  return absl::NotFoundError(absl::StrCat("this server has no ", what, name.empty() ? "" : quoted,
                                          "; it has ",
                                          names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

class Loader {
 public:
  Loader(const EngineOptions& options, const Catalogue& catalogue, const Backends& backends,
         Models::RunOnHost on_host)
      : options_(options), catalogue_(catalogue), backends_(backends), on_host_(on_host) {}

  absl::StatusOr<std::vector<LoadedModel>> LoadAll() {
    for (const std::string& name : options_.heads) {
      PLUME_ASSIGN_OR_RETURN(unclaimed_.emplace_back(name, StoredHead()).second, LoadHead(name));
    }
    PLUME_ASSIGN_OR_RETURN(const auto wanted, ChooseModels(options_.models, unclaimed_));
    std::vector<LoadedModel> models;
    for (const WantedModel& model : wanted) {
      PLUME_ASSIGN_OR_RETURN(models.emplace_back(), Load(model));
    }
    if (unclaimed_.empty()) return models;
    const auto& [name, revision, checksum] = unclaimed_[0].second.encoder;
    return Concerning({"model"}, absl::FailedPreconditionError(absl::StrCat(
                                     "the head ", unclaimed_[0].first,
                                     " was fitted to another encoder; give the model ", name,
                                     revision.empty() ? " as it was then" : "@" + revision,
                                     ", or a copy of its files")));
  }

 private:
  absl::StatusOr<LoadedModel> Load(const WantedModel& wanted) {
    HubOptions hub = HubOptions::FromEnvironment();
    hub.reporter = options_.reporter;
    PLUME_ASSIGN_OR_RETURN(const ModelFiles files,
                           FindModelFiles(wanted.location, hub, CheckDownload));
    PLUME_ASSIGN_OR_RETURN(const WeightFiles tensors, OpenWeightFiles(files.weights));
    std::string checksum;
    if (files.folder.revision.empty() || !unclaimed_.empty()) {
      PLUME_ASSIGN_OR_RETURN(checksum, files.Checksum());
    }
    LoadedModel model = {wanted.name, files.folder.revision.empty() ? checksum : "", files};

    for (const Catalogue::HostModelKind& kind : catalogue_.host_models) {
      if (!kind.recognises(tensors)) continue;
      absl::StatusOr<std::unique_ptr<HostModel>> loaded;
      on_host_([&](ThreadPool& pool) { loaded = kind.load(tensors, pool); });
      PLUME_RETURN_IF_ERROR(At(files.Place(), loaded.status()));
      model.host_model = *std::move(loaded);
      model.info = model.host_model->info();
      model.instruction_set = backends_.cpu->instruction_set();
      if (backends_.gpu != nullptr) options_.reporter.say(model.name + " runs only on the CPU");
      return model;
    }
    PLUME_ASSIGN_OR_RETURN(Transformer transformer, LoadTransformer(files, tensors));
    for (auto& [name, head] : std::exchange(unclaimed_, {})) {
      if (head.encoder.checksum != checksum) {
        unclaimed_.emplace_back(name, std::move(head));
      } else {
        PLUME_RETURN_IF_ERROR(At(name, Attach(name, std::move(head), transformer, model.heads)));
      }
    }
    absl::StatusOr<std::unique_ptr<Encoder>> encoder = backends_.Load(transformer);
    PLUME_RETURN_IF_ERROR(At(files.Place(), encoder.status()));
    model.encoder = *std::move(encoder);
    model.info = transformer.info;
    model.precision = backends_.precision;
    model.instruction_set = backends_.for_encoders().instruction_set();
    return model;
  }

  absl::Status Attach(const std::string& name, StoredHead stored, Transformer& model,
                      std::vector<LoadedHead>& heads) const {
    std::vector<std::string_view> kinds;
    for (const Catalogue::HeadKind& kind : catalogue_.heads) {
      kinds.emplace_back(kind.name);
      if (stored.kind != kind.name) continue;
      if (kind.one_per_model && std::ranges::count(heads, stored.kind, &LoadedHead::kind) > 0) {
        return InvalidArgument("a model takes only one ", kind.name, " head");
      }
      LoadedHead& loaded = heads.emplace_back(LoadedHead{name, stored.kind, stored.checksum});
      return kind.attach(std::move(stored), model, loaded);
    }
    return InvalidArgument("its kind is not ", absl::StrJoin(kinds, " or "));
  }

  const EngineOptions& options_;
  const Catalogue& catalogue_;
  const Backends& backends_;
  Models::RunOnHost on_host_;
  HeadsByName unclaimed_;
};

}  // namespace

absl::StatusOr<EncoderIdentity> LoadedModel::Identify() const {
  const std::string& revision = files.folder.revision;
  if (revision.empty()) {
    return EncoderIdentity{std::filesystem::absolute(name).lexically_normal(), "", checksum};
  }
  PLUME_ASSIGN_OR_RETURN(std::string sum, files.Checksum());
  return EncoderIdentity{name.substr(0, name.find('@')), revision, std::move(sum)};
}

absl::StatusOr<Models> Models::Load(const EngineOptions& options, const Catalogue& catalogue,
                                    const Backends& backends, RunOnHost on_host) {
  Models models;
  PLUME_ASSIGN_OR_RETURN(models.models_, Loader(options, catalogue, backends, on_host).LoadAll());
  return models;
}

absl::StatusOr<const LoadedModel*> Models::Find(std::string_view name, ModelInput input) const {
  const char* wanted = input == ModelInput::kStructures ? "structures" : "sequences";
  std::vector<std::string_view> names;
  for (const LoadedModel& model : models_) {
    const bool fits = (model.encoder != nullptr) == (input == ModelInput::kSequences);
    if (name.empty() ? fits : name == model.name) {
      if (fits) return &model;
      return absl::FailedPreconditionError(absl::StrCat(name, " does not take ", wanted));
    }
    names.push_back(model.name);
  }
  return NotServed(name.empty() ? absl::StrCat("model that takes ", wanted) : "model", name, names);
}

absl::StatusOr<std::pair<const LoadedModel*, const LoadedHead*>> Models::FindHead(
    std::string_view kind, std::string_view name) const {
  std::vector<std::string_view> names;
  for (const LoadedModel& model : models_) {
    for (const LoadedHead& head : model.heads) {
      if (head.kind != kind) continue;
      if (name.empty() || name == head.name) return std::pair(&model, &head);
      names.push_back(head.name);
    }
  }
  return NotServed(absl::StrCat(absl::StripSuffix(kind, "s"), " head"), name, names);
}

}  // namespace plume

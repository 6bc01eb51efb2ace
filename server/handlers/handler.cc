#include "server/handlers/handler.h"

#include <array>
#include <utility>

#include "core/base/version.h"
#include "core/tasks/labels/label_head.h"
#include "server/flag_names.h"
#include "server/handlers/results.h"

namespace plume {
namespace {

void AddCapabilities(const LoadedModel& model, v1::Model& message) {
  if (model.encoder == nullptr) return message.add_capabilities(v1::CAPABILITY_STRUCTURE_TOKENS);
  message.add_capabilities(v1::CAPABILITY_EMBEDDINGS);
  if (model.info.logits.ok()) message.add_capabilities(v1::CAPABILITY_LOGITS);
  if (model.info.contacts.ok()) message.add_capabilities(v1::CAPABILITY_CONTACTS);
  if (model.info.classifier.ok()) {
    constexpr std::array<const char*, 3> kLinks = {"none", "softmax", "sigmoid"};
    message.add_capabilities(v1::CAPABILITY_CLASSES);
    message.set_class_link(kLinks[static_cast<size_t>(model.info.classifier->link)]);
  }
  if (std::ranges::count(model.heads, kLabelHeadKind, &LoadedHead::kind) > 0) {
    message.add_capabilities(v1::CAPABILITY_LABELS);
  }
}

v1::Model ToMessage(const LoadedModel& model) {
  v1::Model message;
  message.set_name(model.name);
  message.set_revision(model.files.folder.revision);
  message.set_checksum(model.checksum);
  message.set_family(model.info.family);
  message.set_layers(model.info.layers);
  message.set_width(model.info.width);
  message.set_heads(model.info.heads);
  message.set_window_residues(model.info.window_residues);
  message.set_precision(NameOf(model.precision));
  AddCapabilities(model, message);
  for (const LoadedHead& head : model.heads) {
    v1::Head& added = *message.add_fitted_heads();
    added.set_name(head.name);
    added.set_kind(head.kind);
    added.set_checksum(head.checksum);
    added.set_labels(head.labels);
  }
  return message;
}

}  // namespace

void Call::Describe(const LoadedModel& model, std::span<const size_t> layers) {
  auto provenance = std::make_shared<v1::Provenance>();
  *provenance->mutable_model() = ToMessage(model);
  provenance->set_instruction_set(model.instruction_set);
  provenance->set_plume_version(kVersion);
  provenance->mutable_layers()->Add(layers.begin(), layers.end());
  provenance_ = std::move(provenance);
}

absl::Status Call::Send(absl::StatusOr<v1::Result> outcome) {
  v1::Result result;
  if (outcome.ok()) {
    result = *std::move(outcome);
  } else {
    *result.mutable_error() = ToError(outcome.status());
  }
  result.set_index(sent_++);
  return Deliver(provenance_, std::move(result));
}

absl::Status Handle(Engine& engine, const google::protobuf::Message& request, Call& call) {
  for (const Handler* handler = Handler::latest_; handler != nullptr; handler = handler->earlier_) {
    if (handler->request_type_() != request.GetDescriptor()) continue;
    return WithFlagNames(handler->answer_(engine, request, call));
  }
  return absl::UnimplementedError(absl::StrCat("nothing answers ", request.GetTypeName()));
}

v1::ListModelsResponse ListModels(Engine& engine) {
  v1::ListModelsResponse response;
  for (const LoadedModel& model : engine.models().all()) *response.add_models() = ToMessage(model);
  response.set_tokens_at_once(engine.scheduler().capacity().tokens_at_once());
  return response;
}

}  // namespace plume

// To add an operation, write a function over a TensorCall and list it, with its signature, below.

#include "server/tensors/operations.h"

#include "core/base/status.h"
#include "core/contacts/attention_contact_prediction.h"
#include "core/tasks/structure/relative_position_embedding.h"
#include "server/tensors/label_operations.h"

namespace plume {
namespace {

template <typename Real>
absl::StatusOr<ContactInputs<Real>> ContactInputsOf(const TensorCall& call) {
  ContactInputs<Real> inputs = {.attention = call.Input<Real, 5>("attention"),
                                .tokens = call.Input<int64_t, 2>("tokens"),
                                .token_mask = call.Input<uint8_t, 2>("token_mask"),
                                .weight = call.Input<Real, 1>("weight"),
                                .bias = *call.Input<Real, 0>("bias").data,
                                .still_waiting = call.still_waiting};
  if (call.Has("special_ids")) {
    constexpr size_t kMostIds = 1024;
    const auto ids = call.Input<int64_t, 1>("special_ids");
    if (ids.shape[0] > kMostIds) return InvalidArgument("special_ids has over ", kMostIds, " ids");
    inputs.special_ids.assign(ids.data, ids.data + ids.shape[0]);
  }
  return inputs;
}

template <typename Real>
absl::Status PredictContacts(TensorCall& call) {
  PLUME_ASSIGN_OR_RETURN(const auto inputs, ContactInputsOf<Real>(call));
  PLUME_ASSIGN_OR_RETURN(const auto out,
                         AttentionContactPrediction(inputs, call.Wants("features")));
  call.SetOutput("features", out.features.values);
  call.SetOutput("logits", out.logits.values);
  call.SetOutput("probabilities", out.probabilities.values);
  call.SetOutput("pair_mask", out.pair_mask.values);
  return absl::OkStatus();
}

template <typename Real>
absl::Status ContactGradients(TensorCall& call) {
  PLUME_ASSIGN_OR_RETURN(const auto inputs, ContactInputsOf<Real>(call));
  ContactOutputGradients<Real> upstream;
  if (call.Has("grad_features")) upstream.features = call.Input<Real, 4>("grad_features");
  if (call.Has("grad_logits")) upstream.logits = call.Input<Real, 3>("grad_logits");
  if (call.Has("grad_probabilities")) {
    upstream.probabilities = call.Input<Real, 3>("grad_probabilities");
  }
  if (!upstream.features && !upstream.logits && !upstream.probabilities) {
    return InvalidArgument(
        "give at least one of grad_features, grad_logits and grad_probabilities");
  }
  PLUME_ASSIGN_OR_RETURN(const auto out, AttentionContactPredictionBackward(inputs, upstream));
  call.SetOutput("grad_attention", out.attention.values);
  call.SetOutput("grad_weight", out.weight.values);
  call.SetOutput("grad_bias", std::array{out.bias});
  return absl::OkStatus();
}

template <typename Real>
absl::Status EmbedRelativePositions(TensorCall& call) {
  PLUME_ASSIGN_OR_RETURN(
      const auto embeddings,
      RelativePositionEmbedding(call.Input<int64_t, 1>("query"), call.Input<int64_t, 2>("key"),
                                call.Input<Real, 2>("weight")));
  call.SetOutput("embeddings", embeddings.values);
  return absl::OkStatus();
}

std::vector<TensorSpec> ContactInputsAnd(std::vector<TensorSpec> more) {
  more.insert(more.begin(), {{"attention", kAnyFloat, "BAHTT"},
                             {"tokens", "INT64", "BT"},
                             {"token_mask", "BOOL", "BT"},
                             {"weight", kAnyFloat, "C"},
                             {"bias", kAnyFloat, ""},
                             {"special_ids", "INT64", "S", /*optional=*/true}});
  return more;
}

}  // namespace

std::vector<TensorOperation> TensorOperations() {
  std::vector<TensorOperation> all = {
      {"attention_contact_prediction",
       {.inputs = ContactInputsAnd({}),
        .outputs = {{"features", kAnyFloat, "BTTC"},
                    {"logits", kAnyFloat, "BTT"},
                    {"probabilities", kAnyFloat, "BTT"},
                    {"pair_mask", "BOOL", "BTT"}}},
       PredictContacts<float>,
       PredictContacts<double>},
      {"attention_contact_prediction_backward",
       {.inputs = ContactInputsAnd({{"grad_features", kAnyFloat, "BTTC", /*optional=*/true},
                                    {"grad_logits", kAnyFloat, "BTT", /*optional=*/true},
                                    {"grad_probabilities", kAnyFloat, "BTT", /*optional=*/true}}),
        .outputs = {{"grad_attention", kAnyFloat, "BAHTT"},
                    {"grad_weight", kAnyFloat, "C"},
                    {"grad_bias", kAnyFloat, ""}}},
       ContactGradients<float>,
       ContactGradients<double>},
      {"relative_position_embedding",
       {.inputs = {{"query", "INT64", "N"}, {"key", "INT64", "NK"}, {"weight", kAnyFloat, "RD"}},
        .outputs = {{"embeddings", kAnyFloat, "NKD"}}},
       EmbedRelativePositions<float>,
       EmbedRelativePositions<double>},
  };
  std::ranges::move(LabelOperations(), std::back_inserter(all));
  all.push_back(LinBnDropOperation());
  return all;
}

}  // namespace plume

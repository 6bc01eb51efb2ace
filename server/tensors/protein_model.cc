#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/tasks/embed/embed.h"
#include "server/tensors/tensor_model.h"

namespace plume {
namespace {

// A tokenizer's row back as text, so that both kinds of input take one path.
absl::StatusOr<std::string> Spell(const TensorCall& call, size_t b) {
  const auto ids = call.Input<int64_t, 2>("input_ids");
  const bool has_mask = call.Has("attention_mask");
  const auto mask = has_mask ? call.Input<int64_t, 2>("attention_mask") : ids;
  std::vector<size_t> present;
  for (size_t t = 0; t < ids.shape[1]; ++t) {
    if (has_mask && mask(b, t) != 0 && mask(b, t) != 1) {
      return InvalidArgument("attention_mask[", b, ", ", t, "] must be 0 or 1");
    }
    if (has_mask ? mask(b, t) == 1 : ids(b, t) != kPadToken) present.push_back(t);
  }
  if (present.size() < 2 || ids(b, present.front()) != kClsToken ||
      ids(b, present.back()) != kEosToken || present.back() - present.front() >= present.size()) {
    return InvalidArgument("input_ids[", b,
                           "] must be <cls> (0), residues and <eos> (2), with padding only around");
  }
  std::string text;
  for (size_t t = present.front() + 1; t < present.back(); ++t) {
    const int64_t id = ids(b, t);
    const bool letter =
        id >= 0 && id < kVocabulary.size() && absl::ascii_isalpha(kVocabulary[id][0]);
    if (!letter && id != kUnknownToken && id != kMaskToken) {
      return InvalidArgument("input_ids[", b, ", ", t, "] is ", id,
                             ", but a residue is 3 to 28 or <mask> (32)");
    }
    text += kVocabulary[id];
  }
  return text;
}

absl::StatusOr<Query> QueryOf(const TensorCall& call, const ModelInfo& model) {
  static constexpr std::pair<std::string_view, LongPolicy> kPolicies[] = {
      {"window", LongPolicy::kWindow},
      {"full", LongPolicy::kFull},
      {"truncate", LongPolicy::kTruncate},
      {"refuse", LongPolicy::kRefuse}};
  const std::string wanted = call.Parameter("long_policy", "window");
  for (const auto& [name, policy] : kPolicies) {
    if (name != wanted) continue;
    Query query = {.pooling = call.Wants("embeddings") ? Pooling::kNone : Pooling::kMean,
                   .logits = call.Wants("logits"),
                   .classes = call.Wants("class_logits") || call.Wants("residue_class_logits"),
                   .dense_contacts = call.Wants("contacts"),
                   .long_policy = policy};
    if (call.Wants("embeddings") || call.Wants("mean_embedding")) query.layers = {model.layers};
    return query;
  }
  return InvalidArgument("long_policy must be window, full, truncate or refuse");
}

// Into the top left corner of member `b` of a [B, L, columns] output.
void Place(const Matrix& values, const char* output, size_t b, size_t columns, TensorCall& call) {
  float* all = call.Output<float>(output);
  if (all == nullptr) return;
  const size_t rows = call.Length('L');
  Matrix::Map(all + b * rows * columns, rows, columns).topLeftCorner(values.rows(), values.cols()) =
      values;
}

void Store(const ProteinResult& result, size_t b, TensorCall& call) {
  const size_t width = call.Length('D');
  Place(result.embeddings, "embeddings", b, width, call);
  Place(result.logits, "logits", b, call.Length('V'), call);
  Place(result.contacts, "contacts", b, call.Length('L'), call);
  Place(result.classes, "residue_class_logits", b, result.classes.cols(), call);
  if (auto* classes = call.Output<float>("class_logits"))
    std::ranges::copy(Values(result.classes), classes + b * result.classes.size());
  if (float* means = call.Output<float>("mean_embedding")) {
    // Of one row, if it is pooled already.
    Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(width);
    for (const auto& row : result.embeddings.rowwise()) sum += row.cast<double>();
    Eigen::RowVectorXf::Map(means + b * width, width) =
        (sum / result.embeddings.rows()).cast<float>();
  }
  if (auto* lengths = call.Output<int64_t>("lengths")) lengths[b] = result.residues.size();
}

absl::Status Run(const LoadedModel& model, Engine& engine, TensorCall& call) {
  if (call.Has("sequences") == call.Has("input_ids") ||
      (call.Has("attention_mask") && !call.Has("input_ids"))) {
    return InvalidArgument("give either sequences, or input_ids with an optional attention_mask");
  }
  const size_t batch = call.Length('B');
  if (batch == 0) return InvalidArgument("the batch is empty");
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(batch, 0));
  PLUME_ASSIGN_OR_RETURN(const Query query, QueryOf(call, model.info));

  // The reply is one padded tensor, so every sequence must be good and its length known up front.
  std::vector<std::string> spelled(call.Has("input_ids") ? batch : 0);
  std::vector<std::string_view> sequences(batch);
  std::vector<ProteinJob> jobs;
  size_t characters = 0;
  size_t longest = 0;
  for (size_t b = 0; b < batch; ++b) {
    if (!spelled.empty()) {
      PLUME_ASSIGN_OR_RETURN(spelled[b], Spell(call, b));
    }
    sequences[b] = spelled.empty() ? call.Strings("sequences")[b] : spelled[b];
    PLUME_RETURN_IF_ERROR(engine.CheckCallSize(batch, characters += sequences[b].size()));
    auto job = ProteinJob::Plan(sequences[b], query, model.info, engine.options().limits);
    PLUME_RETURN_IF_ERROR(At(absl::StrCat("sequence ", b), job.status()));
    longest = std::max(longest, jobs.emplace_back(*std::move(job)).length());
  }
  PLUME_RETURN_IF_ERROR(call.SetLength('L', longest));

  size_t b = 0;
  std::string notices;
  const auto deliver = [&](const absl::StatusOr<ProteinResult>& result) {
    PLUME_RETURN_IF_ERROR(At(absl::StrCat("sequence ", b), result.status()));
    for (const Notice& notice : result->notices) {
      absl::StrAppend(&notices, "sequence ", b, ": ", notice.message, "\n");
    }
    Store(*result, b++, call);
    return absl::OkStatus();
  };
  PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket,
                         AdmitProteins(engine, model, sequences, query));
  const auto planned = [&](size_t i) { return std::move(jobs[i]); };
  PLUME_RETURN_IF_ERROR(RunProteinJobs(engine, model, batch, planned, deliver, call.still_waiting));
  call.SetReplyParameter("precision", NameOf(model.precision));
  if (!notices.empty()) call.SetReplyParameter("notices", notices);
  return absl::OkStatus();
}

}  // namespace

TensorModel ProteinTensorModel(const LoadedModel& model, Engine& engine) {
  const ModelInfo& info = model.info;
  Signature signature = {
      .inputs = {{"sequences", "BYTES", "B", /*optional=*/true},
                 {"input_ids", "INT64", "BT", /*optional=*/true},
                 {"attention_mask", "INT64", "BT", /*optional=*/true}},
      .outputs = {{"mean_embedding", "FP32", "BD"}, {"embeddings", "FP32", "BLD"}},
      .fixed_axes = {{'D', info.width}, {'V', info.logit_columns}},
      .parameters = {"long_policy"}};
  if (info.logits.ok()) signature.outputs.push_back({"logits", "FP32", "BLV"});
  if (info.contacts.ok()) signature.outputs.push_back({"contacts", "FP32", "BLL"});
  if (info.classifier.ok()) {
    signature.fixed_axes['C'] = info.classifier->classes.size();
    signature.outputs.push_back(info.classifier->per_residue
                                    ? TensorSpec{"residue_class_logits", "FP32", "BLC"}
                                    : TensorSpec{"class_logits", "FP32", "BC"});
  }
  signature.outputs.push_back({"lengths", "INT64", "B"});
  return {model.name, model.files.folder.revision, std::move(signature),
          std::bind_front(Run, std::cref(model), std::ref(engine))};
}

}  // namespace plume

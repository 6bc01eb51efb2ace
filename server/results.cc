#include "server/results.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/status.h"
#include "core/tasks/labels/selectors.h"
#include "server/flag_names.h"

namespace plume {
namespace {

// Leaves room below 4 MiB for the residues of the longest sequence that a server can be set to
// take.
constexpr size_t kPartBytes = size_t{1} << 20;

v1::NoticeKind ToKind(Notice::Kind kind) {
  switch (kind) {
    case Notice::Kind::kLetterReplaced:
      return v1::NOTICE_KIND_LETTER_REPLACED;
    case Notice::Kind::kGapsDropped:
      return v1::NOTICE_KIND_GAPS_DROPPED;
    case Notice::Kind::kLooksLikeDna:
      return v1::NOTICE_KIND_LOOKS_LIKE_DNA;
    case Notice::Kind::kWindowed:
      return v1::NOTICE_KIND_WINDOWED;
    case Notice::Kind::kTruncated:
      return v1::NOTICE_KIND_TRUNCATED;
  }
  return v1::NOTICE_KIND_UNSPECIFIED;
}

template <typename Values>
void AddTensor(v1::Result& message, const char* name, v1::DataType type,
               const std::vector<size_t>& shape, const Values& values) {
  v1::Tensor& tensor = *message.add_tensors();
  tensor.set_name(name);
  tensor.set_data_type(type);
  tensor.mutable_shape()->Add(shape.begin(), shape.end());
  tensor.mutable_data()->assign(reinterpret_cast<const char*>(values.data()),
                                values.size() * sizeof(*values.data()));
}

absl::Status AddFloats(v1::Result& message, const char* name, v1::DataType type,
                       const std::vector<size_t>& shape, const Matrix& values) {
  if (type != v1::DATA_TYPE_FLOAT16) {
    AddTensor(message, name, v1::DATA_TYPE_FLOAT32, shape, values);
    return absl::OkStatus();
  }
  const auto halves = values.cast<Eigen::half>().eval();
  if (!halves.cast<float>().allFinite()) {
    return absl::OutOfRangeError(
        absl::StrCat("the ", name, " exceed 65504, the largest float16; ask for float32"));
  }
  AddTensor(message, name, type, shape, halves);
  return absl::OkStatus();
}

void AddPairs(v1::Result& message, std::span<const Contact> contacts) {
  std::vector<int32_t> positions;
  std::vector<float> probabilities;
  for (const Contact& contact : contacts) {
    positions.insert(positions.end(), {contact.i + 1, contact.j + 1});
    probabilities.push_back(contact.probability);
  }
  AddTensor(message, "pairs", v1::DATA_TYPE_INT32, {contacts.size(), 2}, positions);
  AddTensor(message, "probabilities", v1::DATA_TYPE_FLOAT32, {contacts.size()}, probabilities);
}

void LabelColumns(v1::Result& message, const std::vector<std::string>& labels) {
  message.mutable_tensors()->rbegin()->mutable_column_labels()->Add(labels.begin(), labels.end());
}

// ESM C has a chain break in the place of <null_1>, and then columns that stand for nothing.
std::vector<std::string> TokenNames(const ModelInfo& model) {
  std::vector<std::string> names(kVocabulary.begin(), kVocabulary.end());
  if (model.logit_columns > names.size()) names[kMaskToken - 1] = "|";
  names.resize(model.logit_columns);
  return names;
}

void AddClasses(v1::Result& message, const Matrix& logits, const ClassifierInfo& classifier) {
  std::vector<size_t> shape = {classifier.classes.size()};
  if (classifier.per_residue) shape.insert(shape.begin(), logits.rows());
  AddTensor(message, "class_logits", v1::DATA_TYPE_FLOAT32, shape, logits);
  LabelColumns(message, classifier.classes);
  if (classifier.link == Link::kNone) return;
  Matrix probabilities = logits;
  if (classifier.link == Link::kSigmoid) {
    probabilities = logits.unaryExpr(&Sigmoid);
  } else {
    for (size_t row = 0; row < logits.rows(); ++row) Softmax(RowValues(probabilities, row));
  }
  AddTensor(message, "class_probabilities", v1::DATA_TYPE_FLOAT32, shape, probabilities);
  LabelColumns(message, classifier.classes);
}

v1::Result Describe(const ProteinResult& result) {
  v1::Result message;
  message.set_residues(result.residues);
  message.set_input_length(result.input_length);
  message.set_windowed(result.windowed);
  message.set_truncated(result.truncated);
  for (const Notice& notice : result.notices) {
    v1::Notice& added = *message.add_notices();
    added.set_kind(ToKind(notice.kind));
    added.set_message(notice.message);
  }
  return message;
}

}  // namespace

absl::StatusOr<v1::Result> ToMessage(const ProteinResult& result, const Query& query,
                                     const ModelInfo& model, v1::DataType type) {
  v1::Result message = Describe(result);
  const size_t length = result.residues.size();
  if (!query.layers.empty()) {
    std::vector<size_t> shape;
    if (query.layers.size() > 1) shape.push_back(query.layers.size());
    if (query.pooling == Pooling::kNone) shape.push_back(length);
    shape.push_back(result.embeddings.cols());
    PLUME_RETURN_IF_ERROR(AddFloats(message, "embeddings", type, shape, result.embeddings));
  }
  if (query.logits) {
    PLUME_RETURN_IF_ERROR(
        AddFloats(message, "logits", type, {length, model.logit_columns}, result.logits));
    LabelColumns(message, TokenNames(model));
  }
  if (query.classes) AddClasses(message, result.classes, *model.classifier);
  if (query.dense_contacts) {
    AddTensor(message, "contacts", v1::DATA_TYPE_FLOAT32, {length, length}, result.contacts);
  }
  if (query.top_pairs) AddPairs(message, result.top_pairs);
  return message;
}

v1::Result ToMessage(const ProteinResult& protein, const Annotations& annotations,
                     const LabelHead& head, bool with_attention) {
  v1::Result message = Describe(protein);
  for (const auto& [id, probability, residues] : annotations.labels) {
    v1::Annotation& added = *message.add_annotations();
    added.set_label(head.labels[id]);
    added.set_probability(probability);
    added.set_predicted(probability >= head.thresholds[id]);
    for (const uint32_t position : residues) added.add_residues(position + 1);
  }
  if (with_attention) {
    AddTensor(message, "attention", v1::DATA_TYPE_FLOAT32,
              {annotations.labels.size(), protein.residues.size()}, annotations.attention);
  }
  return message;
}

v1::Result ToMessage(const Protein& wild_type, std::span<const std::string_view> variants,
                     std::span<const absl::StatusOr<float>> scores) {
  constexpr size_t kMostEchoed = 1000;
  v1::Result message = Describe({.residues = Letters(wild_type.residues),
                                 .input_length = wild_type.residues.size(),
                                 .notices = wild_type.notices});
  for (size_t i = 0; i < variants.size(); ++i) {
    v1::VariantScore& added = *message.add_variant_scores();
    // A cut could split a character, which Protobuf would refuse.
    added.set_variant(
        variants[i].size() <= kMostEchoed
            ? std::string(variants[i])
            : absl::CHexEscape(variants[i].substr(0, kMostEchoed)).substr(0, kMostEchoed));
    if (scores[i].ok()) {
      added.set_score(*scores[i]);
    } else {
      *added.mutable_error() = ToError(scores[i].status());
    }
  }
  return message;
}

v1::Result ToMessage(const StructureTokens& result, bool with_latents) {
  const size_t length = result.tokens.size();
  v1::Result message;
  message.set_input_length(length);
  if (result.unframed > 0) {
    v1::Notice& notice = *message.add_notices();
    notice.set_kind(v1::NOTICE_KIND_ATOMS_MISSING);
    notice.set_message(absl::StrCat("N, CA or C is missing in ", result.unframed, " of ", length,
                                    " residues, which get one fixed token"));
  }
  AddTensor(message, "tokens", v1::DATA_TYPE_INT32, {length}, result.tokens);
  if (with_latents) {
    AddTensor(message, "latents", v1::DATA_TYPE_FLOAT32,
              {length, static_cast<size_t>(result.latents.cols())}, result.latents);
  }
  return message;
}

v1::Error ToError(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(WithFlagNames(status).message());
  return error;
}

absl::Status SendInParts(v1::Result result, absl::FunctionRef<absl::Status(v1::Result)> send) {
  auto annotations = std::exchange(*result.mutable_annotations(), {});
  auto scores = std::exchange(*result.mutable_variant_scores(), {});
  auto tensors = std::exchange(*result.mutable_tensors(), {});
  const uint32_t index = result.index();
  size_t room = kPartBytes;
  const auto make_room = [&] {
    if (room > 0) return absl::OkStatus();
    room = kPartBytes;
    result.set_more(true);
    absl::Status status = send(std::exchange(result, {}));
    result.set_index(index);
    return status;
  };
  const auto send_list = [&](auto& items, const auto& field) {
    for (auto& item : items) {
      PLUME_RETURN_IF_ERROR(make_room());
      room -= std::min(room, RoundUp(item.ByteSizeLong() + 1, sizeof(double)));
      field()->Add(std::move(item));
    }
    return absl::OkStatus();
  };
  PLUME_RETURN_IF_ERROR(send_list(annotations, [&] { return result.mutable_annotations(); }));
  PLUME_RETURN_IF_ERROR(send_list(scores, [&] { return result.mutable_variant_scores(); }));
  for (v1::Tensor& tensor : tensors) {
    const std::string data = std::exchange(*tensor.mutable_data(), {});
    std::string_view left = data;
    do {
      PLUME_RETURN_IF_ERROR(make_room());
      const size_t bytes = std::min(room, left.size());
      v1::Tensor& piece = *result.add_tensors() = tensor;
      piece.set_data(left.substr(0, bytes));
      left.remove_prefix(bytes);
      room -= std::min(room, RoundUp(bytes, sizeof(double)));  // Never splits an element.
    } while (!left.empty());
  }
  return send(std::move(result));
}

}  // namespace plume

#include "server/results.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/status.h"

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
                                     v1::DataType type) {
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
        AddFloats(message, "logits", type, {length, kVocabulary.size()}, result.logits));
    for (const std::string_view token : kVocabulary) {
      message.mutable_tensors()->rbegin()->add_column_labels(token);
    }
  }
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
  error.set_message(status.message());
  return error;
}

absl::Status SendInParts(v1::Result result, absl::FunctionRef<absl::Status(v1::Result)> send) {
  auto annotations = std::exchange(*result.mutable_annotations(), {});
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
  for (v1::Annotation& annotation : annotations) {
    PLUME_RETURN_IF_ERROR(make_room());
    room -= std::min(room, RoundUp(annotation.ByteSizeLong(), sizeof(double)));
    result.mutable_annotations()->Add(std::move(annotation));
  }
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

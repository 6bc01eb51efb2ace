// Embed, PredictContacts and Classify, which are outputs of the same passes.

#include <span>
#include <utility>

#include "core/tasks/embed/class_probabilities.h"
#include "core/tasks/embed/embed.h"
#include "server/handlers/handler.h"
#include "server/handlers/queries.h"
#include "server/handlers/results.h"

namespace plume {
namespace {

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
  const Matrix probabilities = ClassProbabilities(logits, classifier.link);
  AddTensor(message, "class_probabilities", v1::DATA_TYPE_FLOAT32, shape, probabilities);
  LabelColumns(message, classifier.classes);
}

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

template <typename Request>
absl::Status Answer(Engine& engine, const Request& request, v1::DataType type, Call& call) {
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model,
                         engine.models().Find(request.model(), ModelInput::kSequences));
  PLUME_ASSIGN_OR_RETURN(const Query query, ToQuery(request, model->info));
  PLUME_ASSIGN_OR_RETURN(const auto sequences, SequencesOf(request, engine));
  if (const absl::Status& head = model->info.contacts; query.contacts() && !head.ok()) {
    return {head.code(),
            absl::StrCat(head.message(),
                         "; fit one with `plume fit-contacts` and give it with --head")};
  }
  call.Describe(*model, query.layers);
  const auto deliver = [&](absl::StatusOr<ProteinResult> result) {
    if (!result.ok()) return call.Send(result.status());
    // Frees the result before a slow reader is waited for.
    absl::StatusOr<v1::Result> message =
        ToMessage(std::exchange(*result, {}), query, model->info, type);
    return call.Send(std::move(message));
  };
  return ComputeProteins(engine, *model, sequences, query, deliver, call.still_waiting());
}

absl::Status Embed(Engine& engine, const v1::EmbedRequest& request, Call& call) {
  return Answer(engine, request, request.data_type(), call);
}

absl::Status PredictContacts(Engine& engine, const v1::PredictContactsRequest& request,
                             Call& call) {
  return Answer(engine, request, v1::DATA_TYPE_FLOAT32, call);
}

absl::Status Classify(Engine& engine, const v1::ClassifyRequest& request, Call& call) {
  return Answer(engine, request, v1::DATA_TYPE_FLOAT32, call);
}

const Handler kEmbed(Embed);
const Handler kPredictContacts(PredictContacts);
const Handler kClassify(Classify);

}  // namespace
}  // namespace plume

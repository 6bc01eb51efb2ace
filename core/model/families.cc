#include "core/model/families.h"

#include <cmath>

#include "absl/strings/str_cat.h"

namespace plume {

void ReadClassifier(const TransformerConfig& config, WeightReader& reader, Transformer& weights) {
  const size_t width = weights.info.width;
  const bool per_sequence = reader.Has("classifier.out_proj.weight");
  std::string output = reader.Has("score.weight") ? "score" : "classifier";
  if (per_sequence) output = "classifier.out_proj";
  if (!config.classifier && !reader.Has(output + ".weight")) return;
  const size_t count = reader.Length(output + ".weight", 0);
  if (per_sequence)
    weights.classifier.dense = reader.ReadLinear({"classifier.dense"}, width, width);
  weights.classifier.output = reader.ReadLinear({output}, count, width);

  ClassifierInfo info = {.per_residue = !per_sequence, .link = config.link};
  // As transformers assumes in training.
  if (count == 1 && info.link == Link::kSoftmax) info.link = Link::kNone;
  for (size_t id = 0; id < count && reader.ok(); ++id) {
    const auto name = config.class_names.find(absl::StrCat(id));
    info.classes.push_back(name == config.class_names.end() ? absl::StrCat("LABEL_", id)
                                                            : name->second);
  }
  weights.info.classifier = std::move(info);
}

std::vector<float> IdealRotaryFrequencies(size_t head_width, double theta) {
  std::vector<float> frequencies(head_width / 2);
  for (size_t i = 0; i < frequencies.size(); ++i) {
    frequencies[i] = 1 / std::pow(static_cast<float>(theta),
                                  static_cast<float>(2 * i) / static_cast<float>(head_width));
  }
  return frequencies;
}

absl::Status NoClassifier() {
  return absl::FailedPreconditionError(
      "this checkpoint was not fine-tuned for sequence or token classification");
}

absl::Status NoLanguageModelHead() {
  return absl::FailedPreconditionError(
      "this checkpoint has no language-model head, so it gives no logits; embeddings work");
}

absl::Status NoContactHead(std::string_view reason) {
  return absl::FailedPreconditionError(
      absl::StrCat("this model has no fitted contact head (", reason, ")"));
}

}  // namespace plume

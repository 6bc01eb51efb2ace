#include "core/encoder/esm2_weights.h"

#include <cmath>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/checkpoints/weight_reader.h"
#include "core/sequences/vocabulary.h"

namespace plume {
namespace {

// Tensor names, as transformers writes them.
class Esm2Loader {
 public:
  Esm2Loader(const Esm2Config& config, const WeightFiles& files, ThreadPool& pool)
      : config_(config),
        reader_(files, pool),
        base_(reader_.Has("embeddings.word_embeddings.weight") ? "" : "esm."),
        embedding_(base_ + "embeddings.word_embeddings.weight") {}

  absl::StatusOr<Esm2Weights> Load() {
    Esm2Weights weights;
    weights.config = config_;
    weights.token_embedding = reader_.ReadValues(embedding_, {kVocabulary.size(), config_.width});
    for (size_t n = 0; n < config_.layers && reader_.ok(); ++n) {
      weights.blocks.push_back(Block(BlockPrefix(std::to_string(n))));
    }
    weights.final_norm = Norm(base_ + "encoder.emb_layer_norm_after");
    weights.language_model_head = ReadLanguageModelHead();
    weights.contact_head = ReadContactHead();
    PLUME_ASSIGN_OR_RETURN(weights.rotary_frequencies, RotaryFrequencies());
    PLUME_RETURN_IF_ERROR(reader_.Finish([&](std::string_view name) {
      return name.starts_with(base_ + "embeddings.position_") ||
             name.starts_with(base_ + "pooler.") || name == "lm_head.decoder.weight" ||
             (config_.classifier && name.starts_with("classifier."));
    }));
    return weights;
  }

 private:
  std::string BlockPrefix(const std::string& number) const {
    return base_ + "encoder.layer." + number + ".";
  }

  LayerNorm Norm(const std::string& prefix) {
    return reader_.ReadLayerNorm(prefix, config_.width, config_.layer_norm_epsilon);
  }

  Esm2Block Block(const std::string& block) {
    const size_t width = config_.width;
    const size_t wide = config_.feed_forward_width;
    const std::string self = block + "attention.self.";
    return {
        .attention_norm = Norm(block + "attention.LayerNorm"),
        .query_key_value =
            reader_.ReadLinear({self + "query", self + "key", self + "value"}, width, width),
        .attention_output = reader_.ReadLinear({block + "attention.output.dense"}, width, width),
        .feed_forward_norm = Norm(block + "LayerNorm"),
        .up = reader_.ReadLinear({block + "intermediate.dense"}, wide, width),
        .down = reader_.ReadLinear({block + "output.dense"}, width, wide),
    };
  }

  absl::StatusOr<LanguageModelHead> ReadLanguageModelHead() {
    if (config_.classifier || base_.empty()) {
      return absl::FailedPreconditionError(
          "this checkpoint has no language-model head, so it gives no logits; embeddings work");
    }
    return LanguageModelHead{
        .dense = reader_.ReadLinear({"lm_head.dense"}, config_.width, config_.width),
        .norm = Norm("lm_head.layer_norm"),
        .decoder = reader_.ReadLinear(config_.tied_output ? embedding_ : "lm_head.decoder.weight",
                                      "lm_head.bias", kVocabulary.size(), config_.width),
    };
  }

  absl::StatusOr<ContactHead> ReadContactHead() {
    const auto refuse = [](std::string_view reason) {
      return absl::FailedPreconditionError(absl::StrCat(
          "this model has no fitted contact head (", reason,
          "); its embeddings work, and contacts need a model such as facebook/esm2_t6_8M_UR50D"));
    };
    const std::string regression = base_ + "contact_head.regression.";
    if (!reader_.Has(regression + "weight") && !reader_.Has(regression + "bias")) {
      return refuse("the checkpoint lacks " + regression + "weight");
    }
    std::vector<float> weights =
        reader_.ReadValues(regression + "weight", {1, config_.layers * config_.heads});
    const std::vector<float> bias = reader_.ReadValues(regression + "bias", {1});
    if (config_.classifier)
      return refuse("fine-tuning changed the attention that it was fitted to");
    if (bias.empty() || bias[0] == 0) return refuse("its bias is still the initial 0");
    return ContactHead{std::move(weights), bias[0]};
  }

  // Training used frequencies rounded to float16, so the stored ones outrank the formula.
  absl::StatusOr<std::vector<float>> RotaryFrequencies() {
    const std::string in_block = "attention.self.rotary_embeddings.inv_freq";
    std::vector<std::string> names = {base_ + "rotary_embeddings.inv_freq",
                                      BlockPrefix("*") + in_block};
    for (size_t n = 0; n < config_.layers && reader_.ok(); ++n) {
      names.push_back(BlockPrefix(std::to_string(n)) + in_block);
    }
    const size_t pairs = config_.head_width() / 2;
    std::vector<float> frequencies;
    for (const std::string& name : names) {
      if (!reader_.Has(name)) continue;
      std::vector<float> stored = reader_.ReadValues(name, {pairs});
      if (reader_.ok() && !frequencies.empty() && stored != frequencies) {
        return InvalidArgument("tensor '", name, "' differs from the other rotary frequencies");
      }
      frequencies = std::move(stored);
    }
    for (size_t i = frequencies.size(); i < pairs; ++i) {
      frequencies.push_back(1 / std::pow(static_cast<float>(config_.rope_theta),
                                         static_cast<float>(i) / static_cast<float>(pairs)));
    }
    return frequencies;
  }

  const Esm2Config& config_;
  WeightReader reader_;
  std::string base_;  // A bare EsmModel has no "esm." before its names.
  std::string embedding_;
};

}  // namespace

absl::StatusOr<Esm2Weights> LoadEsm2Weights(const ModelFiles& model, const WeightFiles& files,
                                            ThreadPool& pool) {
  if (model.config.empty()) return InvalidArgument(model.Place(), " needs a config.json beside it");
  PLUME_ASSIGN_OR_RETURN(const MappedFile text, MappedFile::Open(model.config));
  const absl::StatusOr<Esm2Config> config = ParseEsm2Config(text.bytes());
  PLUME_RETURN_IF_ERROR(At(model.config.string(), config.status()));

  absl::StatusOr<Esm2Weights> weights = Esm2Loader(*config, files, pool).Load();
  PLUME_RETURN_IF_ERROR(At(model.Place(), weights.status()));
  return weights;
}

}  // namespace plume

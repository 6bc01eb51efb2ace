#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/model/families.h"
#include "core/sequences/vocabulary.h"

namespace plume {
namespace {

constexpr const char* kDecoder = "lm_head.decoder.weight";

// Tensor names, as transformers writes them.
class EsmLoader {
 public:
  EsmLoader(const TransformerConfig& config, WeightReader& reader)
      : config_(config),
        reader_(reader),
        base_(reader_.Has("embeddings.word_embeddings.weight") ? "" : "esm."),
        embedding_(base_ + "embeddings.word_embeddings.weight") {}

  absl::StatusOr<Transformer> Load() {
    Transformer weights = {
        {.info = {.family = "esm2",
                  .layers = config_.layers,
                  .width = config_.width,
                  .heads = config_.heads,
                  .classifier = NoClassifier()},
         .token_dropout = config_.token_dropout,
         .token_embedding = reader_.ReadValues(embedding_, {kVocabulary.size(), config_.width})}};
    if (config_.embedding_norm) weights.embedding_norm = Norm(base_ + "embeddings.layer_norm");
    for (size_t n = 0; n < config_.layers && reader_.ok(); ++n) {
      weights.blocks.push_back(Block(BlockPrefix(std::to_string(n))));
    }
    if (config_.learned_positions > 0) {
      ReadPositions(weights);
    } else {
      PLUME_ASSIGN_OR_RETURN(weights.rotary_frequencies, RotaryFrequencies());
    }
    weights.final_norm = Norm(base_ + "encoder.emb_layer_norm_after");
    ReadClassifier(config_, reader_, weights);
    weights.info.logits = ReadLanguageModelHead(weights);
    weights.info.contacts = ReadContactHead(weights);
    PLUME_RETURN_IF_ERROR(reader_.Finish([&](std::string_view name) {
      return name.starts_with(base_ + "embeddings.position_") ||
             name.starts_with(base_ + "pooler.") || name == kDecoder;
    }));
    return weights;
  }

 private:
  std::string BlockPrefix(const std::string& number) const {
    return base_ + "encoder.layer." + number + ".";
  }

  StoredNorm Norm(const std::string& prefix) {
    return reader_.ReadLayerNorm(prefix, config_.width, config_.layer_norm_epsilon);
  }

  Transformer::Block Block(const std::string& block) {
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

  // The table's first two rows are for padding, so <cls> takes the third.
  void ReadPositions(Transformer& weights) {
    const std::vector<float> table =
        reader_.ReadValues(base_ + "embeddings.position_embeddings.weight",
                           {config_.learned_positions, config_.width});
    if (!reader_.ok()) return;
    weights.position_embedding.assign(&table[2 * config_.width], table.data() + table.size());
    weights.info.family = config_.embedding_norm ? "esm1b" : "esm1v";
    weights.info.window_residues = weights.info.most_residues = config_.learned_positions - 4;
  }

  absl::Status ReadLanguageModelHead(Transformer& weights) {
    if (weights.info.classifier.ok() || base_.empty()) return NoLanguageModelHead();
    // As in transformers, a stored decoder outranks a config that ties it to the embedding.
    const bool tied = config_.tied_output && !reader_.Has(kDecoder);
    weights.language_model_head = {
        .dense = reader_.ReadLinear({"lm_head.dense"}, config_.width, config_.width),
        .norm = Norm("lm_head.layer_norm"),
        .decoder = reader_.ReadLinear(tied ? embedding_ : kDecoder, "lm_head.bias",
                                      kVocabulary.size(), config_.width),
    };
    return absl::OkStatus();
  }

  absl::Status ReadContactHead(Transformer& weights) {
    const std::string regression = base_ + "contact_head.regression.";
    if (!reader_.Has(regression + "weight") && !reader_.Has(regression + "bias")) {
      return NoContactHead("the checkpoint lacks " + regression + "weight");
    }
    std::vector<float> per_head =
        reader_.ReadValues(regression + "weight", {1, config_.layers * config_.heads});
    const std::vector<float> bias = reader_.ReadValues(regression + "bias", {1});
    if (weights.info.classifier.ok())
      return NoContactHead("fine-tuning changed the attention that it was fitted to");
    if (weights.info.family == "esm1v") return NoContactHead("none was published for ESM-1v");
    if (bias.empty() || bias[0] == 0) return NoContactHead("its bias is still the initial 0");
    weights.contact_head = {std::move(per_head), bias[0]};
    return absl::OkStatus();
  }

  // Training used frequencies rounded to float16, so the stored ones outrank the formula.
  absl::StatusOr<std::vector<float>> RotaryFrequencies() {
    const std::string in_block = "attention.self.rotary_embeddings.inv_freq";
    std::vector<std::string> names = {base_ + "rotary_emb.inv_freq",
                                      base_ + "rotary_embeddings.inv_freq",
                                      BlockPrefix("*") + in_block};
    for (size_t n = 0; n < config_.layers && reader_.ok(); ++n) {
      names.push_back(BlockPrefix(std::to_string(n)) + in_block);
    }
    const size_t head_width = config_.width / config_.heads;
    std::vector<float> frequencies;
    for (const std::string& name : names) {
      if (!reader_.Has(name)) continue;
      std::vector<float> stored = reader_.ReadValues(name, {head_width / 2});
      if (reader_.ok() && !frequencies.empty() && stored != frequencies) {
        return InvalidArgument("tensor '", name, "' differs from the other rotary frequencies");
      }
      frequencies = std::move(stored);
    }
    return frequencies.empty() ? IdealRotaryFrequencies(head_width, config_.rope_theta)
                               : frequencies;
  }

  const TransformerConfig& config_;
  WeightReader& reader_;
  std::string base_;  // A bare EsmModel has no "esm." before its names.
  std::string embedding_;
};

}  // namespace

absl::StatusOr<Transformer> ReadEsm(const TransformerConfig& config, WeightReader& reader) {
  return EsmLoader(config, reader).Load();
}

}  // namespace plume

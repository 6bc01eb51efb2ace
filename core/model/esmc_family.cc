#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "core/base/status.h"
#include "core/model/families.h"

namespace plume {
namespace {

constexpr size_t kVocabularyRows = 64;
constexpr size_t kReleasedHeadWidth = 64;
constexpr size_t kContextTokens = 2048;
constexpr float kEpsilon = 1e-5F;

// A norm's entry lacks the final "weight" or "bias".
struct Layout {
  std::string embedding, blocks, final_norm;
  std::string attention_norm;
  std::vector<std::string> query_key_value;
  std::string query_norm, key_norm, attention_output, feed_forward_norm;
  std::vector<std::string> gate_and_up;
  std::string down;
  std::array<std::string, 3> language_model_head;
};

std::array<Layout, 3> Layouts() {
  const Layout original = {.embedding = "embed.weight",
                           .blocks = "transformer.blocks.",
                           .final_norm = "transformer.norm.",
                           .attention_norm = "attn.layernorm_qkv.0.",
                           .query_key_value = {"attn.layernorm_qkv.1.weight"},
                           .query_norm = "attn.q_ln.",
                           .key_norm = "attn.k_ln.",
                           .attention_output = "attn.out_proj.weight",
                           .feed_forward_norm = "ffn.0.",
                           .gate_and_up = {"ffn.1.weight"},
                           .down = "ffn.3.weight",
                           .language_model_head = {"0", "2", "3"}};
  Layout fused = original;
  fused.attention_norm = "attn.layernorm_qkv.layer_norm_";
  fused.query_key_value = {"attn.layernorm_qkv.weight"};
  fused.feed_forward_norm = "ffn.layer_norm_";
  fused.gate_and_up = {"ffn.fc1_weight"};
  fused.down = "ffn.fc2_weight";
  const Layout transformers = {
      .embedding = "embed_tokens.weight",
      .blocks = "layers.",
      .final_norm = "norm.",
      .attention_norm = "input_layernorm.",
      .query_key_value = {"self_attn.q_proj.weight", "self_attn.k_proj.weight",
                          "self_attn.v_proj.weight"},
      .query_norm = "self_attn.q_norm.",
      .key_norm = "self_attn.k_norm.",
      .attention_output = "self_attn.o_proj.weight",
      .feed_forward_norm = "post_attention_layernorm.",
      .gate_and_up = {"mlp.gate_proj.weight", "mlp.up_proj.weight"},
      .down = "mlp.down_proj.weight",
      .language_model_head = {"dense", "layer_norm", "decoder"}};
  return {original, fused, transformers};
}

// With the prefix that this checkpoint has before its top-level names.
std::optional<Layout> FindLayout(const WeightReader& reader) {
  for (Layout layout : Layouts()) {
    for (const char* base : {"", "esmc."}) {
      if (!reader.Has(base + layout.blocks + "0." + layout.query_norm + "weight") ||
          !reader.Has(base + layout.blocks + "0." + layout.down)) {
        continue;
      }
      for (std::string* name : {&layout.embedding, &layout.blocks, &layout.final_norm})
        name->insert(0, base);
      return layout;
    }
  }
  return std::nullopt;
}

// Its sizes are those of the tensors, since the first release has no config.json.
class EsmcLoader {
 public:
  EsmcLoader(Layout layout, WeightReader& reader)
      : names_(std::move(layout)), reader_(reader), width_(reader.Length(names_.embedding, 1)) {}

  absl::StatusOr<Transformer> Load(const TransformerConfig& config) {
    size_t layers = config.layers;
    while (config.layers == 0 && reader_.Has(BlockPrefix(layers) + names_.down)) ++layers;
    const size_t heads = config.heads > 0 ? config.heads : width_ / kReleasedHeadWidth;
    if (reader_.ok() && (heads == 0 || width_ % (2 * heads) != 0)) {
      return InvalidArgument("a width of ", width_, " does not divide into ", heads,
                             " heads of an even width; give 'num_attention_heads' in config.json");
    }
    Transformer weights = {
        {.info = {.family = "esmc",
                  .layers = layers,
                  .width = width_,
                  .heads = heads,
                  .logit_columns = kVocabularyRows,
                  .window_residues = kContextTokens - 2,
                  .contacts = NoContactHead("none was published for ESM C"),
                  .classifier = NoClassifier()},
         .token_embedding = reader_.ReadValues(names_.embedding, {kVocabularyRows, width_})}};
    for (size_t n = 0; n < layers && reader_.ok(); ++n)
      weights.blocks.push_back(Block(BlockPrefix(n), layers));
    weights.final_norm = Norm(names_.final_norm, /*biased=*/false);
    ReadClassifier(config, reader_, weights);
    weights.info.logits = ReadLanguageModelHead(weights.language_model_head);
    PLUME_RETURN_IF_ERROR(reader_.Finish([](std::string_view name) {
      return name.ends_with("_extra_state") || name.ends_with("inv_freq");
    }));
    weights.rotary_frequencies = IdealRotaryFrequencies(width_ / heads, config.rope_theta);
    return weights;
  }

 private:
  std::string BlockPrefix(size_t n) const { return absl::StrCat(names_.blocks, n, "."); }

  StoredNorm Norm(const std::string& prefix, bool biased) {
    std::vector<float> gamma = reader_.ReadValues(prefix + "weight", {width_});
    std::vector<float> beta =
        biased ? reader_.ReadValues(prefix + "bias", {width_}) : std::vector<float>(gamma.size());
    return {std::move(gamma), std::move(beta), kEpsilon};
  }

  Transformer::Block Block(const std::string& block, size_t layers) {
    const size_t wide = reader_.Length(block + names_.down, 1);
    const auto linear = [&](std::vector<std::string> names, size_t outputs, size_t inputs,
                            float scale = 1) {
      for (std::string& name : names) name.insert(0, block);
      return reader_.ReadUnbiased(names, outputs / names.size(), inputs, scale);
    };
    // Both branches are divided by sqrt(layers / 36) before they join the residual stream.
    const auto branch_scale = static_cast<float>(std::sqrt(36.0 / layers));
    return {
        .attention_norm = Norm(block + names_.attention_norm, true),
        .query_key_value = linear(names_.query_key_value, 3 * width_, width_),
        .query_and_key_norms = {Norm(block + names_.query_norm, false),
                                Norm(block + names_.key_norm, false)},
        .attention_output = linear({names_.attention_output}, width_, width_, branch_scale),
        .feed_forward_norm = Norm(block + names_.feed_forward_norm, true),
        .up = linear(names_.gate_and_up, 2 * wide, width_),
        .down = linear({names_.down}, width_, wide, branch_scale),
    };
  }

  absl::Status ReadLanguageModelHead(Transformer::LanguageModelHead& head) {
    const auto& [dense, norm, decoder] = names_.language_model_head;
    for (const std::string prefix : {"lm_head.", "sequence_head."}) {
      if (!reader_.Has(prefix + dense + ".weight")) continue;
      head = {reader_.ReadLinear({prefix + dense}, width_, width_), Norm(prefix + norm + ".", true),
              reader_.ReadLinear({prefix + decoder}, kVocabularyRows, width_)};
      return absl::OkStatus();
    }
    return NoLanguageModelHead();
  }

  Layout names_;
  WeightReader& reader_;
  size_t width_;
};

}  // namespace

bool IsEsmc(const WeightReader& reader) { return FindLayout(reader).has_value(); }

absl::StatusOr<Transformer> ReadEsmc(const TransformerConfig& config, WeightReader& reader) {
  std::optional<Layout> layout = FindLayout(reader);
  if (!layout) return InvalidArgument("its tensors are in none of ESM C's layouts");
  return EsmcLoader(*std::move(layout), reader).Load(config);
}

}  // namespace plume

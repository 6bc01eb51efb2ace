#include "core/model/transformer_config.h"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/sequences/vocabulary.h"

namespace plume {
namespace {

using nlohmann::json;

// transformers writes null for a field that it leaves at its default.
template <typename T>
absl::StatusOr<T> Field(const json& config, const char* name, const T& otherwise) try {
  return config.contains(name) && !config[name].is_null() ? config[name].get<T>() : otherwise;
} catch (const json::exception& error) {
  return InvalidArgument("'", name, "' has the wrong type: ", error.what());
}

absl::StatusOr<size_t> Size(const json& config, const char* name) {
  constexpr uint64_t kLargest = 1U << 20U;
  const auto size = config.find(name);
  if (size == config.end() || !size->is_number_unsigned() || *size == 0 || *size > kLargest) {
    return InvalidArgument("'", name, "' must be a whole number from 1 to ", kLargest);
  }
  return size->get<size_t>();
}

template <typename T>
absl::Status Require(const json& config, const char* name, const T& otherwise, const T& wanted) {
  PLUME_ASSIGN_OR_RETURN(const T value, Field(config, name, otherwise));
  if (value == wanted) return absl::OkStatus();
  return InvalidArgument("'", name, "' is ", json(value).dump(),
                         ", but with these tensors Plume needs ", json(wanted).dump());
}

absl::StatusOr<json> ParseObject(std::string_view text) try {
  json fields = json::parse(text);
  if (!fields.is_object()) return InvalidArgument("it is not a JSON object");
  return fields;
} catch (const json::exception& error) {
  return InvalidArgument("it is not valid JSON: ", error.what());
}

absl::Status RequireAbsent(const json& fields, const char* name, const char* consequence) {
  if (!fields.contains(name) || fields[name].empty()) return absl::OkStatus();
  return InvalidArgument("'", name, "' ", consequence, ", which Plume cannot follow");
}

// `theta` is 0 until some place has given it.
absl::Status ReadRotaryPlace(const json& place, double& theta) {
  PLUME_RETURN_IF_ERROR(Require<std::string>(place, "rope_type", "default", "default"));
  PLUME_RETURN_IF_ERROR(Require(place, "partial_rotary_factor", 1.0, 1.0));
  if (!place.contains("rope_theta") || place["rope_theta"].is_null()) return absl::OkStatus();
  if (theta > 0) return Require(place, "rope_theta", theta, theta);
  PLUME_ASSIGN_OR_RETURN(theta, Field(place, "rope_theta", theta));
  return theta > 0 ? absl::OkStatus() : InvalidArgument("'rope_theta' must be positive");
}

// Versions of transformers have kept these settings in three places.
absl::Status ReadRotary(const json& fields, TransformerConfig& config) {
  double theta = 0;
  PLUME_RETURN_IF_ERROR(ReadRotaryPlace(fields, theta));
  for (const char* name : {"rope_parameters", "rope_scaling"}) {
    PLUME_ASSIGN_OR_RETURN(const json place, Field(fields, name, json::object_t()));
    absl::Status status = Require<std::string>(place, "type", "default", "default");
    status.Update(ReadRotaryPlace(place, theta));
    PLUME_RETURN_IF_ERROR(At(absl::StrCat("in '", name, "'"), status));
  }
  if (theta > 0) config.rope_theta = theta;
  return absl::OkStatus();
}

// What would make transformers compute something else from the same tensors.
absl::Status CheckArithmetic(const json& fields) {
  for (const char* name : {"is_decoder", "is_causal", "add_cross_attention"}) {
    PLUME_RETURN_IF_ERROR(Require(fields, name, false, false));
  }
  PLUME_RETURN_IF_ERROR(RequireAbsent(fields, "pruned_heads", "removes heads"));
  PLUME_RETURN_IF_ERROR(RequireAbsent(fields, "quantization_config", "rounds the weights"));
  PLUME_RETURN_IF_ERROR(RequireAbsent(fields, "transformers_weights", "names other weights"));
  return Require<size_t>(fields, "mask_token_id", kMaskToken, kMaskToken);
}

absl::Status ReadSharedFields(const json& fields, TransformerConfig& config) {
  PLUME_RETURN_IF_ERROR(CheckArithmetic(fields));
  PLUME_RETURN_IF_ERROR(ReadRotary(fields, config));
  PLUME_ASSIGN_OR_RETURN(const auto architectures,
                         Field<std::vector<std::string>>(fields, "architectures", {}));
  config.classifier = std::ranges::any_of(
      architectures, [](const std::string& name) { return name.ends_with("Classification"); });
  PLUME_ASSIGN_OR_RETURN(config.class_names, Field(fields, "id2label", config.class_names));
  PLUME_ASSIGN_OR_RETURN(const auto problem, Field<std::string>(fields, "problem_type", ""));
  if (problem == "regression") config.link = Link::kNone;
  if (problem == "multi_label_classification") config.link = Link::kSigmoid;
  return absl::OkStatus();
}

absl::Status ReadPositions(const json& fields, TransformerConfig& config) {
  PLUME_ASSIGN_OR_RETURN(const auto kind,
                         Field<std::string>(fields, "position_embedding_type", "absolute"));
  if (kind == "rotary") return absl::OkStatus();
  PLUME_RETURN_IF_ERROR(
      Require<std::string>(fields, "position_embedding_type", "absolute", "absolute"));
  PLUME_RETURN_IF_ERROR(Require<size_t>(fields, "pad_token_id", kPadToken, kPadToken));
  PLUME_ASSIGN_OR_RETURN(config.learned_positions, Size(fields, "max_position_embeddings"));
  if (config.learned_positions >= 8) return absl::OkStatus();
  return InvalidArgument("'max_position_embeddings' must be at least 8");
}

}  // namespace

absl::StatusOr<TransformerConfig> ParseEsmConfig(std::string_view text) {
  PLUME_ASSIGN_OR_RETURN(const json fields, ParseObject(text));
  PLUME_RETURN_IF_ERROR(Require<std::string>(fields, "model_type", "", "esm"));
  PLUME_RETURN_IF_ERROR(Require(fields, "is_folding_model", false, false));
  PLUME_RETURN_IF_ERROR(Require<size_t>(fields, "vocab_size", 0, kVocabulary.size()));
  PLUME_RETURN_IF_ERROR(RequireAbsent(fields, "auto_map", "names the model's own Python code"));

  TransformerConfig config;
  PLUME_RETURN_IF_ERROR(ReadSharedFields(fields, config));
  PLUME_RETURN_IF_ERROR(ReadPositions(fields, config));
  PLUME_ASSIGN_OR_RETURN(config.layers, Size(fields, "num_hidden_layers"));
  PLUME_ASSIGN_OR_RETURN(config.width, Size(fields, "hidden_size"));
  PLUME_ASSIGN_OR_RETURN(config.heads, Size(fields, "num_attention_heads"));
  PLUME_ASSIGN_OR_RETURN(config.feed_forward_width, Size(fields, "intermediate_size"));
  PLUME_ASSIGN_OR_RETURN(config.layer_norm_epsilon, Field(fields, "layer_norm_eps", 1e-12F));
  PLUME_ASSIGN_OR_RETURN(config.embedding_norm, Field(fields, "emb_layer_norm_before", false));
  PLUME_ASSIGN_OR_RETURN(config.token_dropout, Field(fields, "token_dropout", false));
  PLUME_ASSIGN_OR_RETURN(config.tied_output, Field(fields, "tie_word_embeddings", true));
  if (config.width % (2 * config.heads) != 0) {
    return InvalidArgument("'hidden_size' ", config.width, " does not divide into ", config.heads,
                           " heads of an even width");
  }
  const size_t head_width = config.width / config.heads;
  PLUME_RETURN_IF_ERROR(Require(fields, "head_dim", head_width, head_width));
  if (config.layer_norm_epsilon < 0) return InvalidArgument("'layer_norm_eps' must be positive");
  return config;
}

absl::StatusOr<TransformerConfig> ParseEsmcConfig(std::string_view text) {
  PLUME_ASSIGN_OR_RETURN(const json fields, ParseObject(text));
  PLUME_RETURN_IF_ERROR(Require<std::string>(fields, "model_type", "esmc", "esmc"));
  PLUME_RETURN_IF_ERROR(Require<std::string>(fields, "hidden_act", "silu", "silu"));
  PLUME_RETURN_IF_ERROR(Require(fields, "attention_bias", false, false));
  PLUME_RETURN_IF_ERROR(Require(fields, "mlp_bias", false, false));
  TransformerConfig config;
  PLUME_RETURN_IF_ERROR(ReadSharedFields(fields, config));
  for (const auto& [name, size] : {std::pair("n_layers", &config.layers),
                                   {"num_hidden_layers", &config.layers},
                                   {"n_heads", &config.heads},
                                   {"num_attention_heads", &config.heads}}) {
    if (!fields.contains(name)) continue;
    PLUME_ASSIGN_OR_RETURN(*size, Size(fields, name));
  }
  if (config.heads == 0) return config;
  PLUME_RETURN_IF_ERROR(Require(fields, "num_key_value_heads", config.heads, config.heads));
  if (!fields.contains("hidden_size")) return config;
  PLUME_ASSIGN_OR_RETURN(const size_t width, Size(fields, "hidden_size"));
  PLUME_RETURN_IF_ERROR(Require(fields, "head_dim", width / config.heads, width / config.heads));
  return config;
}

absl::StatusOr<TransformerConfig> ParseAnyConfig(std::string_view text) {
  PLUME_ASSIGN_OR_RETURN(const json fields, ParseObject(text));
  PLUME_ASSIGN_OR_RETURN(const auto type, Field<std::string>(fields, "model_type", "esmc"));
  return type == "esmc" ? ParseEsmcConfig(text) : ParseEsmConfig(text);
}

}  // namespace plume

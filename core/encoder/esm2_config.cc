#include "core/encoder/esm2_config.h"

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
                         ", but Plume runs ESM-2, which has ", json(wanted).dump());
}

absl::Status RequireEsm2(const json& config) {
  PLUME_RETURN_IF_ERROR(Require<std::string>(config, "model_type", "", "esm"));
  PLUME_RETURN_IF_ERROR(Require(config, "is_folding_model", false, false));
  PLUME_RETURN_IF_ERROR(
      Require<std::string>(config, "position_embedding_type", "absolute", "rotary"));
  PLUME_RETURN_IF_ERROR(Require(config, "emb_layer_norm_before", false, false));
  PLUME_RETURN_IF_ERROR(Require<size_t>(config, "vocab_size", 0, kVocabulary.size()));
  return Require<size_t>(config, "mask_token_id", kMaskToken, kMaskToken);
}

}  // namespace

absl::StatusOr<Esm2Config> ParseEsm2Config(std::string_view text) {
  json fields;
  try {
    fields = json::parse(text);
  } catch (const json::exception& error) {
    return InvalidArgument("it is not valid JSON: ", error.what());
  }
  if (!fields.is_object()) return InvalidArgument("it is not a JSON object");
  PLUME_RETURN_IF_ERROR(RequireEsm2(fields));

  Esm2Config config;
  PLUME_ASSIGN_OR_RETURN(config.layers, Size(fields, "num_hidden_layers"));
  PLUME_ASSIGN_OR_RETURN(config.width, Size(fields, "hidden_size"));
  PLUME_ASSIGN_OR_RETURN(config.heads, Size(fields, "num_attention_heads"));
  PLUME_ASSIGN_OR_RETURN(config.feed_forward_width, Size(fields, "intermediate_size"));
  PLUME_ASSIGN_OR_RETURN(config.layer_norm_epsilon, Field(fields, "layer_norm_eps", 1e-12F));
  PLUME_ASSIGN_OR_RETURN(config.rope_theta, Field(fields, "rope_theta", 10000.0));
  PLUME_ASSIGN_OR_RETURN(config.token_dropout, Field(fields, "token_dropout", false));
  PLUME_ASSIGN_OR_RETURN(config.tied_output, Field(fields, "tie_word_embeddings", true));
  PLUME_ASSIGN_OR_RETURN(const auto architectures,
                         Field<std::vector<std::string>>(fields, "architectures", {}));
  config.classifier = std::ranges::any_of(
      architectures, [](const std::string& name) { return name.ends_with("Classification"); });

  if (config.width % (2 * config.heads) != 0) {
    return InvalidArgument("'hidden_size' ", config.width, " does not divide into ", config.heads,
                           " heads of an even width");
  }
  if (config.layer_norm_epsilon < 0 || config.rope_theta <= 0) {
    return InvalidArgument("'layer_norm_eps' and 'rope_theta' must be positive");
  }
  return config;
}

}  // namespace plume

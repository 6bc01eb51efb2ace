// The tensor names of each family, and the parts that they share.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/checkpoints/weight_reader.h"
#include "core/model/transformer.h"
#include "core/model/transformer_config.h"

namespace plume {

// ESM-2, ESM-1b and ESM-1v.
absl::StatusOr<Transformer> ReadEsm(const TransformerConfig& config, WeightReader& reader);

bool IsEsmc(const WeightReader& reader);
absl::StatusOr<Transformer> ReadEsmc(const TransformerConfig& config, WeightReader& reader);

// Of a fine-tuned model, if this is one. weights.info.width must be set.
void ReadClassifier(const TransformerConfig& config, WeightReader& reader, Transformer& weights);

std::vector<float> IdealRotaryFrequencies(size_t head_width, double theta);

absl::Status NoClassifier();
absl::Status NoLanguageModelHead();
absl::Status NoContactHead(std::string_view reason);

}  // namespace plume

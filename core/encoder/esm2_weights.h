#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/thread_pool.h"
#include "core/checkpoints/model_files.h"
#include "core/checkpoints/weight_files.h"
#include "core/contacts/contact_accumulator.h"
#include "core/encoder/esm2_config.h"
#include "core/kernels/layer_norm.h"
#include "core/kernels/linear.h"

namespace plume {

struct Esm2Block {
  LayerNorm attention_norm;
  Linear query_key_value;
  Linear attention_output;
  LayerNorm feed_forward_norm;
  Linear up;
  Linear down;
};

struct LanguageModelHead {
  Linear dense;
  LayerNorm norm;
  Linear decoder;
};

struct Esm2Weights {
  Esm2Config config;
  std::vector<float> token_embedding;  // [vocabulary, width]
  std::vector<float> rotary_frequencies;
  std::vector<Esm2Block> blocks;
  LayerNorm final_norm;
  // Each is the head, or why the checkpoint has none that can be used.
  absl::StatusOr<LanguageModelHead> language_model_head;
  absl::StatusOr<ContactHead> contact_head;
};

// Reads a model as transformers saves it. A tensor that is missing, misshapen or unknown is an
// error that names it. Nothing refers to the files afterwards.
absl::StatusOr<Esm2Weights> LoadEsm2Weights(const ModelFiles& model, const WeightFiles& files,
                                            ThreadPool& pool);

}  // namespace plume

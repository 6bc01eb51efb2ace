// A protein transformer. Each family is this one model with some of its optional parts.
#pragma once

#include <vector>

#include "core/checkpoints/stored_layers.h"
#include "core/model/contact_head.h"
#include "core/model/layers.h"
#include "core/model/model_info.h"

namespace plume {

// The parts that are small, and the same for every back end.
struct TransformerTables {
  ModelInfo info;  // Says which of the heads can be used.
  bool token_dropout = false;
  std::vector<float> token_embedding;  // [vocabulary, width]
  // [positions, width], or else there are rotary frequencies.
  std::vector<float> position_embedding;
  std::vector<float> rotary_frequencies;
  ContactHead contact_head;
};

template <typename Linear, typename Norm>
struct TransformerOf : TransformerTables, LayersOf<Linear, Norm> {};

// As a checkpoint has it. The large matrices are still in its files.
using Transformer = TransformerOf<StoredLinear, StoredNorm>;

// The model in a back end's layers. in_block() takes the blocks' linear layers, which may lose
// precision, and exact() the other linear layers and the norms.
template <typename Packed, typename InBlock, typename Exact>
Packed PackLayers(const Transformer& model, InBlock&& in_block, Exact&& exact) {
  Packed packed = {model};
  if (model.embedding_norm) packed.embedding_norm = exact(*model.embedding_norm);
  for (const Transformer::Block& block : model.blocks) {
    packed.blocks.push_back({.attention_norm = exact(block.attention_norm),
                             .query_key_value = in_block(block.query_key_value),
                             .attention_output = in_block(block.attention_output),
                             .feed_forward_norm = exact(block.feed_forward_norm),
                             .up = in_block(block.up),
                             .down = in_block(block.down)});
    for (const StoredNorm& norm : block.query_and_key_norms) {
      packed.blocks.back().query_and_key_norms.push_back(exact(norm));
    }
  }
  packed.final_norm = exact(model.final_norm);
  if (model.info.logits.ok()) {
    const auto& [dense, norm, decoder] = model.language_model_head;
    packed.language_model_head = {exact(dense), exact(norm), exact(decoder)};
  }
  if (model.classifier.dense) packed.classifier.dense = exact(*model.classifier.dense);
  if (model.info.classifier.ok()) packed.classifier.output = exact(model.classifier.output);
  return packed;
}

}  // namespace plume

#pragma once

#include <optional>
#include <vector>

#include "core/backend/cuda/plugin/interface.h"
#include "core/backend/cuda/plugin/kernels/contacts.h"
#include "core/backend/cuda/plugin/memory.h"
#include "core/backend/cuda/plugin/product.h"

namespace plume::cuda {

// A model on one GPU, with its heads and feed-forward layers padded to what the kernels take.
struct DeviceModel final : Weights {
  using Block = LayersOf<Product, Norm>::Block;

  // The heads of one block whose contact weight is not 0.
  List<const WeightedHead> WeightedHeadsOf(size_t block) const {
    return {weighted_heads.data + first_weighted[block],
            first_weighted[block + 1] - first_weighted[block]};
  }

  int width = 0;
  HeadShape heads;
  bool token_dropout = false;
  const float* token_embedding = nullptr;
  const float* position_embedding = nullptr;
  const float* rotary_frequencies = nullptr;  // All 0 beside a position embedding.
  std::optional<Norm> embedding_norm;
  std::vector<Block> blocks;
  Norm final_norm;

  Product logits_dense;
  Norm logits_norm;
  LinearOf<float> logits_decoder;
  std::optional<LinearOf<float>> classifier_dense;
  LinearOf<float> classifier_output;

  List<const WeightedHead> weighted_heads;  // Block by block.
  std::vector<int> first_weighted;          // For each block, and for the end.
  float contact_bias = 0;
  const WeightedHead* each_head = nullptr;  // Of one block, with a weight of 1.

  std::vector<DeviceMemory> memory;
};

// To the current device. Refuses a model that cannot fit before it reads any weight.
DeviceModel Upload(const HostModel& model, cublasLtHandle_t blas);

}  // namespace plume::cuda

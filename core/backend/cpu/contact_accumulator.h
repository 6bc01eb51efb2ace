#pragma once

#include <cstddef>
#include <vector>

#include "core/backend/cpu/kernels/attention.h"
#include "core/backend/pairs.h"
#include "core/base/matrix.h"
#include "core/base/thread_pool.h"

namespace plume {

// Builds one sequence's contact map during the forward pass, without keeping any head's map.
//
// With S = M + M^T, r its row sums and Z their total, a head adds w (S - r r^T / Z) to the logits.
// The first term is linear in M, so one matrix sums w M over all heads. The second needs only r.
class ContactAccumulator {
 public:
  explicit ContactAccumulator(size_t tokens);

  // Starts on a layer's heads: those with these weights, in this order.
  void BeginLayer(const std::vector<float>& weights);

  // Where the kernel adds one head's block of queries. Different blocks may run at once; within a
  // block the heads must run in order, which keeps the result independent of the thread count.
  MapSums SumsFor(size_t head, size_t block);

  void EndLayer();

  // [residues, residues], exactly symmetric.
  Matrix Probabilities(float bias, ThreadPool& pool) const;

  // Without the bias. For a single head of weight 1 this is its feature.
  float Logit(ResiduePair pair) const;

 private:
  struct Correction {
    float scale;                  // w / Z
    Eigen::RowVectorXf row_sums;  // r, for residues only
  };

  // The sum of w S.
  float Symmetric(size_t i, size_t j) const;

  size_t tokens_;
  size_t blocks_;
  Matrix weighted_maps_;  // [blocks * tokens, kQueryBlock]
  std::vector<Correction> corrections_;

  // The current layer's.
  std::vector<float> weights_;
  Matrix per_key_;    // [heads * blocks, tokens]
  Matrix per_query_;  // [heads, blocks * kQueryBlock]
};

}  // namespace plume

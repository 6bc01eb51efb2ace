#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "core/backend/batch.h"
#include "core/backend/cpu/kernels/layer_norm.h"
#include "core/backend/cpu/kernels/linear.h"
#include "core/backend/cpu/self_attention.h"
#include "core/base/aligned_buffer.h"
#include "core/base/thread_pool.h"
#include "core/model/transformer.h"

namespace plume {

using CpuTransformer = TransformerOf<Linear, LayerNorm>;

// Any family on the SIMD kernels, with one worker's workspace.
class ForwardPass {
 public:
  // Both must outlive it.
  ForwardPass(const CpuTransformer& weights, ThreadPool& pool);

  // Looks at `stop` before each layer. One call at a time.
  EncoderResults Run(std::span<const EncoderInput* const> inputs, absl::FunctionRef<bool()> stop);

 private:
  struct PackedBatch;

  PackedBatch Embed(std::span<const EncoderInput* const> inputs);
  void EmbedTokens(const std::vector<Token>& tokens, MatrixView x) const;
  // With `single_tokens`, the batch shrinks to one row for each input.
  ConstMatrixView Attend(size_t index, bool single_tokens, PackedBatch& batch);
  std::span<const float> ContactWeights(size_t block) const;
  void FeedForward(const CpuTransformer::Block& block, MatrixView x);
  void KeepLayer(size_t layer, PackedBatch& batch);
  Matrix Logits(ConstMatrixView states);
  Matrix Classes(ConstMatrixView states);
  EncoderResults Finish(PackedBatch& batch);

  const CpuTransformer& weights_;
  const ModelInfo& info_;
  ThreadPool& pool_;
  SelfAttention attention_;
  AlignedBuffer<float> residual_;
  AlignedBuffer<float> narrow_;
  AlignedBuffer<float> wide_;
};

}  // namespace plume

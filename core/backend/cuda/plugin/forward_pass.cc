#include "core/backend/cuda/plugin/forward_pass.h"

#include "core/backend/cuda/plugin/kernels/attention.h"
#include "core/backend/cuda/plugin/kernels/dense.h"

namespace plume::cuda {
namespace {

// A branch joins the residual stream in the layer norm that follows it.
struct ForwardPass {
  void Run(const std::function<bool()>& stop) const {
    Start();
    for (size_t n = 0; n < model.blocks.size(); ++n) {
      const DeviceModel::Block& block = model.blocks[n];
      AddAndNorm(batch.x, n == 0 ? nullptr : batch.branch, block.attention_norm, batch.narrow,
                 stream);
      KeepLayer(n);
      if (n == batch.blocks) return;
      if (stop()) throw Failure(Outcome::kCancelled, "the batch was stopped");
      SelfAttention(n);
      AddAndNorm(batch.x, batch.branch, block.feed_forward_norm, batch.narrow, stream);
      FeedForward(block);
    }
    AddAndNorm(batch.x, batch.branch, model.final_norm, nullptr, stream);
    KeepLayer(model.blocks.size());
    Classes();
    Logits();
    WriteProbabilities(batch.contacts, model.weighted_heads.data, model.contact_bias, stream);
    SelectPairs(batch.top_pairs, stream);
  }

  void Start() const {
    Embed(batch.tokens.data, model.token_embedding, model.position_embedding, batch.x, stream);
    if (model.embedding_norm) AddAndNorm(batch.x, nullptr, *model.embedding_norm, nullptr, stream);
    ComputeTurns(batch.heads, model.rotary_frequencies, batch.longest, stream);
    Clear(batch.contacts, stream);
  }

  Rows<__half> Apply(const Product& product, const __half* in, __half* out) const {
    return product.Apply(in, batch.x.rows, out, blas_workspace, stream);
  }

  void SelfAttention(size_t n) const {
    const DeviceModel::Block& block = model.blocks[n];
    Apply(block.query_key_value, batch.narrow, batch.heads.projected);
    for (size_t part = 0; part < block.query_and_key_norms.size(); ++part) {
      NormProjection(batch.heads, part, block.query_and_key_norms[part], stream);
    }
    RotateKeys(batch.heads, batch.tokens.data, stream);
    Attend(batch.heads, batch.tiles, batch.narrow, stream);
    AddMaps(batch.contacts, batch.heads, model.WeightedHeadsOf(n), model.first_weighted[n], stream);
    if (batch.features.sequences.size > 0) Features(n);
    Apply(block.attention_output, batch.narrow, batch.branch);
  }

  void Features(size_t block) const {
    for (int head = 0; head < model.heads.count; ++head) {
      Clear(batch.features, stream);
      AddMaps(batch.features, batch.heads, {&model.each_head[head], 1}, 0, stream);
      WriteFeatures(batch.features, &model.each_head[head], block * model.heads.count + head,
                    stream);
    }
  }

  void FeedForward(const DeviceModel::Block& block) const {
    const bool gated = block.up.outputs() != block.down.inputs();
    (gated ? SwiGlu : Gelu)(Apply(block.up, batch.narrow, batch.wide), stream);
    Apply(block.down, batch.wide, batch.branch);
  }

  void KeepLayer(size_t layer) const {
    const size_t width = model.width;
    for (const auto& [sequence, residues] : batch.kept[layer].copies) {
      Check(cudaMemcpyAsync(residues, batch.x.data + (sequence.first_row + 1) * width,
                            (sequence.tokens - 2) * width * sizeof(float), cudaMemcpyDeviceToDevice,
                            stream),
            "keeping a layer");
    }
    SumRows(batch.kept[layer].sums, batch.x, batch.row_weights, stream);
  }

  void Classes() const {
    const float* states = batch.x.data;
    List<const int> rows = batch.classes.rows;
    if (model.classifier_dense) {
      SmallLinear(*model.classifier_dense, states, rows, /*tanh=*/true, batch.pooled, stream);
      states = batch.pooled;
      rows.data = nullptr;
    }
    SmallLinear(model.classifier_output, states, rows, /*tanh=*/false, batch.classes.values,
                stream);
  }

  // Overwrites the residual stream.
  void Logits() const {
    const Rows<float> hidden = {batch.x.data, batch.logits.rows.size, model.width};
    if (hidden.rows == 0) return;
    GatherRows(batch.logits.rows, batch.x, batch.narrow, stream);
    Gelu(model.logits_dense.Apply(batch.narrow, hidden.rows, batch.branch, blas_workspace, stream),
         stream);
    Check(cudaMemsetAsync(hidden.data, 0, sizeof(float) * hidden.rows * hidden.columns, stream),
          "clearing states");
    AddAndNorm(hidden, batch.branch, model.logits_norm, nullptr, stream);
    SmallLinear(model.logits_decoder, hidden.data, {nullptr, hidden.rows}, /*tanh=*/false,
                batch.logits.values, stream);
  }

  const DeviceModel& model;
  const BatchPlan& batch;
  void* blas_workspace;
  cudaStream_t stream;
};

}  // namespace

void QueueForwardPass(const DeviceModel& model, const BatchPlan& batch,
                      const std::function<bool()>& stop, void* blas_workspace,
                      cudaStream_t stream) {
  ForwardPass{model, batch, blas_workspace, stream}.Run(stop);
}

}  // namespace plume::cuda

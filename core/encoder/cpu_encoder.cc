#include "core/encoder/cpu_encoder.h"

#include <algorithm>
#include <utility>

#include "core/base/aligned_buffer.h"
#include "core/encoder/self_attention.h"

namespace plume {
namespace {

// The inputs' tokens, one sequence after the other with no padding, and what has been computed.
struct PackedBatch {
  std::span<const EncoderInput* const> inputs;
  std::vector<PackedSequence> sequences;
  std::vector<EncoderOutput> outputs;
  MatrixView x;  // [rows, width], the residual stream
};

absl::StatusOr<EncoderOutput> IfFinite(EncoderOutput output) {
  if (output.logits.allFinite() && output.contacts.allFinite() &&
      std::ranges::all_of(output.layers, [](const Matrix& layer) { return layer.allFinite(); })) {
    return output;
  }
  return absl::InternalError(
      "the result is not finite: the model's weights overflow float32 or contain NaN");
}

class CpuEncoder final : public Encoder {
 public:
  CpuEncoder(Esm2Weights weights, ThreadPool& pool)
      : weights_(std::move(weights)),
        info_{.layers = weights_.config.layers,
              .width = weights_.config.width,
              .heads = weights_.config.heads,
              .logits = weights_.language_model_head.status(),
              .contacts = weights_.contact_head.status()},
        pool_(pool),
        attention_(info_.heads, weights_.rotary_frequencies, pool) {}

  const EncoderInfo& info() const override { return info_; }

  Results Run(std::span<const EncoderInput* const> inputs,
              absl::FunctionRef<bool()> stop) override {
    size_t last_state = 0;
    bool contacts = false;
    for (const EncoderInput* input : inputs) {
      for (const size_t layer : input->layers) last_state = std::max(last_state, layer);
      if (input->logits) last_state = info_.layers;
      contacts |= input->contacts;
    }
    const size_t last_attention = contacts ? info_.layers : last_state;

    PackedBatch batch = Embed(inputs);
    KeepLayer(0, batch);
    for (size_t layer = 1; layer <= last_attention; ++layer) {
      if (stop()) return Results(inputs.size(), absl::CancelledError("the batch was stopped"));
      Attend(layer - 1, batch);
      if (layer == last_attention && layer > last_state) break;
      FeedForward(weights_.blocks[layer - 1], batch.x);
      if (layer == info_.layers) weights_.final_norm.Apply(batch.x, batch.x, pool_);
      KeepLayer(layer, batch);
    }
    return Finish(batch);
  }

 private:
  void Attend(size_t index, PackedBatch& batch) {
    const Esm2Block& block = weights_.blocks[index];
    const MatrixView y = narrow_.ReserveMatrix(batch.x.rows, info_.width);
    const MatrixView projected = wide_.ReserveMatrix(batch.x.rows, 3 * info_.width);
    block.attention_norm.Apply(batch.x, y, pool_);
    block.query_key_value.Apply(y, Epilogue::kStore, projected, pool_);
    attention_.Apply(projected, batch.sequences, ContactWeights(index), y);
    block.attention_output.Apply(y, Epilogue::kAdd, batch.x, pool_);
  }

  void FeedForward(const Esm2Block& block, MatrixView x) {
    const MatrixView y = narrow_.ReserveMatrix(x.rows, info_.width);
    const MatrixView hidden = wide_.ReserveMatrix(x.rows, block.up.outputs());
    block.feed_forward_norm.Apply(x, y, pool_);
    block.up.Apply(y, Epilogue::kGelu, hidden, pool_);
    block.down.Apply(hidden, Epilogue::kAdd, x, pool_);
  }

  Matrix Logits(ConstMatrixView states) {
    const LanguageModelHead& head = *weights_.language_model_head;
    const MatrixView y = narrow_.ReserveMatrix(states.rows, info_.width);
    Matrix logits(states.rows, head.decoder.outputs());
    head.dense.Apply(states, Epilogue::kGelu, y, pool_);
    head.norm.Apply(y, y, pool_);
    head.decoder.Apply(y, Epilogue::kStore, View(logits), pool_);
    return logits;
  }

  std::span<const float> ContactWeights(size_t block) const {
    if (!weights_.contact_head.ok()) return {};
    return std::span(weights_.contact_head->weights).subspan(block * info_.heads, info_.heads);
  }

  PackedBatch Embed(std::span<const EncoderInput* const> inputs) {
    PackedBatch batch = {.inputs = inputs};
    size_t rows = 0;
    for (const EncoderInput* input : inputs) {
      batch.sequences.push_back({.first_row = rows, .tokens = input->tokens.size()});
      if (input->contacts) batch.sequences.back().contacts.emplace(input->tokens.size());
      batch.outputs.push_back({.layers = std::vector<Matrix>(input->layers.size())});
      rows += input->tokens.size();
    }
    batch.x = residual_.ReserveMatrix(rows, info_.width);
    for (size_t i = 0; i < inputs.size(); ++i) EmbedTokens(inputs[i]->tokens, RowsOf(batch, i));
    return batch;
  }

  // Token dropout: training zeroed the 12% of tokens that were masked, so masks are zeroed here too
  // and the rest scaled to the same expected sum.
  void EmbedTokens(const std::vector<Token>& tokens, MatrixView x) const {
    constexpr double kKeptInTraining = 0.88;
    const bool dropout = weights_.config.token_dropout;
    const double masked = static_cast<double>(std::ranges::count(tokens, kMaskToken)) / x.rows;
    const auto scale = static_cast<float>(dropout ? kKeptInTraining / (1 - masked) : 1);
    for (size_t row = 0; row < x.rows; ++row) {
      const float* embedding = &weights_.token_embedding[tokens[row] * x.columns];
      const float factor = dropout && tokens[row] == kMaskToken ? 0 : scale;
      std::transform(embedding, embedding + x.columns, x.Row(row),
                     [factor](float value) { return value * factor; });
    }
  }

  static MatrixView RowsOf(const PackedBatch& batch, size_t input) {
    return batch.x.Rows(batch.sequences[input].first_row, batch.sequences[input].tokens);
  }

  static void KeepLayer(size_t layer, PackedBatch& batch) {
    for (size_t i = 0; i < batch.inputs.size(); ++i) {
      const std::vector<size_t>& wanted = batch.inputs[i]->layers;
      for (size_t slot = 0; slot < wanted.size(); ++slot) {
        if (wanted[slot] == layer) batch.outputs[i].layers[slot] = CopyOf(RowsOf(batch, i));
      }
    }
  }

  Results Finish(PackedBatch& batch) {
    for (size_t i = 0; i < batch.inputs.size(); ++i) {
      if (batch.inputs[i]->logits) batch.outputs[i].logits = Logits(RowsOf(batch, i));
    }
    Results results(batch.inputs.size());
    pool_.ParallelFor(results.size(), [&](size_t i) {
      if (const auto& contacts = batch.sequences[i].contacts) {
        batch.outputs[i].contacts = contacts->Probabilities(weights_.contact_head->bias);
      }
      results[i] = IfFinite(std::move(batch.outputs[i]));
    });
    return results;
  }

  const Esm2Weights weights_;
  const EncoderInfo info_;
  ThreadPool& pool_;
  SelfAttention attention_;
  AlignedBuffer<float> residual_;
  AlignedBuffer<float> narrow_;
  AlignedBuffer<float> wide_;
};

}  // namespace

std::unique_ptr<Encoder> MakeCpuEncoder(Esm2Weights weights, ThreadPool& pool) {
  return std::make_unique<CpuEncoder>(std::move(weights), pool);
}

}  // namespace plume

#include "core/backend/cpu/forward_pass.h"

#include <algorithm>
#include <utility>

#include "core/backend/cpu/kernels/swiglu.h"
#include "core/model/token_scales.h"

namespace plume {
namespace {

absl::StatusOr<EncoderOutput> Complete(const EncoderInput& input, EncoderOutput output) {
  if (!output.IsFinite()) {
    return absl::InternalError(
        "the result is not finite: the model's weights overflow float32 or contain NaN");
  }
  if (input.top_pairs) {
    const auto row = [&](size_t i) -> std::span<const float> {
      return RowValues(output.contacts, i).subspan(i);
    };
    output.top_pairs = StrongestPairs(output.contacts.rows(), row, *input.top_pairs);
  }
  if (!input.contacts) output.contacts = Matrix();
  return output;
}

void KeepStates(ConstMatrixView states, const EncoderInput& input, size_t slot,
                EncoderOutput& output) {
  if (input.token_weights.empty()) {
    output.layers.resize(input.layers.size());
    output.layers[slot] = CopyOf(states.Rows(1, states.rows - 2));
    return;
  }
  if (output.sums.size() == 0) output.sums.setZero(states.columns, input.layers.size());
  double* const sums = &output.sums(0, slot);
  for (size_t token = 0; token < states.rows; ++token) {
    const double weight = input.token_weights[token];
    const float* const row = states.Row(token);
    for (size_t i = 0; i < states.columns; ++i) sums[i] += weight * row[i];
  }
}

}  // namespace

// The inputs' tokens, one sequence after the other with no padding, and what has been computed.
struct ForwardPass::PackedBatch {
  MatrixView RowsOf(size_t input) const {
    return x.Rows(sequences[input].first_row, sequences[input].tokens);
  }

  std::span<const EncoderInput* const> inputs;
  std::vector<PackedSequence> sequences;
  std::vector<EncoderOutput> outputs;
  MatrixView x;  // [rows, width], the residual stream
};

ForwardPass::ForwardPass(const CpuTransformer& weights, ThreadPool& pool)
    : weights_(weights),
      info_(weights.info),
      pool_(pool),
      attention_(info_.heads, info_.width / info_.heads, weights.rotary_frequencies, pool) {}

EncoderResults ForwardPass::Run(std::span<const EncoderInput* const> inputs,
                                absl::FunctionRef<bool()> stop) {
  size_t last_state = 0;
  bool maps = false;
  bool single_tokens = true;
  for (const EncoderInput* input : inputs) {
    for (const size_t layer : input->layers) last_state = std::max(last_state, layer);
    if (input->logits || input->classes) last_state = info_.layers;
    maps |= input->needs_contact_head() || !input->feature_pairs.empty();
    single_tokens &= input->only_token.has_value();
  }
  const size_t last_attention = maps ? info_.layers : last_state;

  PackedBatch batch = Embed(inputs);
  ForwardPass::KeepLayer(0, batch);
  for (size_t layer = 1; layer <= last_attention; ++layer) {
    if (stop()) return EncoderResults(inputs.size(), absl::CancelledError("the batch was stopped"));
    const CpuTransformer::Block& block = weights_.blocks[layer - 1];
    const ConstMatrixView mixed =
        ForwardPass::Attend(layer - 1, single_tokens && layer == info_.layers, batch);
    if (layer == last_attention && layer > last_state) break;
    block.attention_output.Apply(mixed, Epilogue::kAdd, batch.x, pool_);
    ForwardPass::FeedForward(block, batch.x);
    if (layer == info_.layers) weights_.final_norm.Apply(batch.x, batch.x, pool_);
    ForwardPass::KeepLayer(layer, batch);
  }
  return ForwardPass::Finish(batch);
}

ConstMatrixView ForwardPass::Attend(size_t index, bool single_tokens, PackedBatch& batch) {
  const CpuTransformer::Block& block = weights_.blocks[index];
  const size_t width = info_.width;
  const MatrixView projected = wide_.ReserveMatrix(batch.x.rows, 3 * width);
  block.query_key_value.Apply(block.attention_norm, batch.x, Epilogue::kStore, projected, pool_);
  for (size_t part = 0; part < block.query_and_key_norms.size(); ++part) {
    const MatrixView values = projected.Columns(part * width, width);
    block.query_and_key_norms[part].Apply(values, values, pool_);
  }
  for (size_t i = 0; i < batch.sequences.size(); ++i) {
    PackedSequence& sequence = batch.sequences[i];
    sequence.features = View(batch.outputs[i].features).Rows(index * info_.heads, info_.heads);
    if (single_tokens) sequence.only_query = batch.inputs[i]->only_token;
  }
  const MatrixView mixed = narrow_.ReserveMatrix(batch.x.rows, width);
  attention_.Apply(projected, batch.sequences, ContactWeights(index), mixed);
  if (!single_tokens) return mixed;

  for (size_t i = 0; i < batch.sequences.size(); ++i) {
    const size_t row = batch.sequences[i].first_row + batch.sequences[i].only_query.value_or(0);
    CopyRows(mixed.Rows(row, 1), mixed.Rows(i, 1));
    CopyRows(batch.x.Rows(row, 1), batch.x.Rows(i, 1));
    batch.sequences[i] = {.first_row = i, .tokens = 1};
  }
  batch.x.rows = batch.sequences.size();
  return mixed.Rows(0, batch.x.rows);
}

void ForwardPass::FeedForward(const CpuTransformer::Block& block, MatrixView x) {
  const bool gated = block.up.outputs() != block.down.inputs();
  const MatrixView hidden = wide_.ReserveMatrix(x.rows, block.up.outputs());
  block.up.Apply(block.feed_forward_norm, x, gated ? Epilogue::kStore : Epilogue::kGelu, hidden,
                 pool_);
  block.down.Apply(gated ? ApplySwiGlu(hidden, pool_) : hidden, Epilogue::kAdd, x, pool_);
}

Matrix ForwardPass::Logits(ConstMatrixView states) {
  const auto& head = weights_.language_model_head;
  const MatrixView y = narrow_.ReserveMatrix(states.rows, info_.width);
  Matrix logits(states.rows, head.decoder.outputs());
  head.dense.Apply(states, Epilogue::kGelu, y, pool_);
  head.decoder.Apply(head.norm, y, Epilogue::kStore, View(logits), pool_);
  return logits;
}

Matrix ForwardPass::Classes(ConstMatrixView states) {
  const auto& head = weights_.classifier;
  Matrix pooled(1, info_.width);
  if (head.dense) {
    head.dense->Apply(states.Rows(0, 1), Epilogue::kStore, View(pooled), pool_);
    pooled = pooled.array().tanh();
    states = View(pooled);
  }
  Matrix logits(states.rows, head.output.outputs());
  head.output.Apply(states, Epilogue::kStore, View(logits), pool_);
  return logits;
}

std::span<const float> ForwardPass::ContactWeights(size_t block) const {
  if (!info_.contacts.ok()) return {};
  return std::span(weights_.contact_head.weights).subspan(block * info_.heads, info_.heads);
}

ForwardPass::PackedBatch ForwardPass::Embed(std::span<const EncoderInput* const> inputs) {
  PackedBatch batch = {.inputs = inputs};
  size_t rows = 0;
  for (const EncoderInput* input : inputs) {
    batch.sequences.push_back(
        {.first_row = rows, .tokens = input->tokens.size(), .feature_pairs = input->feature_pairs});
    if (input->needs_contact_head()) batch.sequences.back().contacts.emplace(input->tokens.size());
    batch.outputs.push_back(
        {.features = Matrix(info_.layers * info_.heads, input->feature_pairs.size())});
    rows += input->tokens.size();
  }
  batch.x = residual_.ReserveMatrix(rows, info_.width);
  pool_.ParallelFor(inputs.size(),
                    [&](size_t i) { EmbedTokens(inputs[i]->tokens, batch.RowsOf(i)); });
  if (weights_.embedding_norm) weights_.embedding_norm->Apply(batch.x, batch.x, pool_);
  return batch;
}

void ForwardPass::EmbedTokens(const std::vector<Token>& tokens, MatrixView x) const {
  const TokenScales scale(tokens, weights_.token_dropout);
  const auto entry = [&](const std::vector<float>& table, size_t row) {
    return Eigen::VectorXf::Map(&table[row * x.columns], x.columns);
  };
  for (size_t row = 0; row < x.rows; ++row) {
    auto state = Eigen::VectorXf::Map(x.Row(row), x.columns);
    state = entry(weights_.token_embedding, tokens[row]) * scale(tokens[row]);
    if (!weights_.position_embedding.empty()) state += entry(weights_.position_embedding, row);
  }
}

void ForwardPass::KeepLayer(size_t layer, PackedBatch& batch) {
  const auto wants = [&](const EncoderInput* input) {
    return std::ranges::count(input->layers, layer) > 0;
  };
  if (std::ranges::none_of(batch.inputs, wants)) return;
  pool_.ParallelFor(batch.inputs.size(), [&](size_t i) {
    const std::vector<size_t>& wanted = batch.inputs[i]->layers;
    for (size_t slot = 0; slot < wanted.size(); ++slot) {
      if (wanted[slot] == layer)
        KeepStates(batch.RowsOf(i), *batch.inputs[i], slot, batch.outputs[i]);
    }
  });
}

EncoderResults ForwardPass::Finish(PackedBatch& batch) {
  for (size_t i = 0; i < batch.inputs.size(); ++i) {
    const EncoderInput& input = *batch.inputs[i];
    MatrixView states = batch.RowsOf(i);
    if (input.only_token && states.rows > 1) states = states.Rows(*input.only_token, 1);
    if (input.logits) batch.outputs[i].logits = Logits(states);
    if (input.classes) batch.outputs[i].classes = Classes(states);
    if (const auto& contacts = batch.sequences[i].contacts) {
      batch.outputs[i].contacts = contacts->Probabilities(weights_.contact_head.bias, pool_);
    }
  }
  EncoderResults results(batch.inputs.size());
  pool_.ParallelFor(results.size(), [&](size_t i) {
    results[i] = Complete(*batch.inputs[i], std::move(batch.outputs[i]));
  });
  return results;
}

}  // namespace plume

#include "tests/cuda/plain_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace plume::cuda {
namespace {

using Row = std::vector<double>;
using Table = std::vector<Row>;

Table Apply(const HostNorm& norm, Table x) {
  for (Row& row : x) {
    const double mean = std::reduce(row.begin(), row.end()) / row.size();
    for (double& value : row) value -= mean;
    const double variance =
        std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / row.size();
    for (size_t c = 0; c < row.size(); ++c) {
      row[c] = row[c] / std::sqrt(variance + norm.epsilon) * norm.gamma[c] + norm.beta[c];
    }
  }
  return x;
}

Table Apply(const HostLinear& layer, const Table& x) {
  Table y(x.size());
  layer.read([&](std::span<const float> weights) {
    for (size_t first = 0; first < weights.size(); first += layer.inputs) {
      for (size_t t = 0; t < x.size(); ++t) {
        const double bias = layer.bias[y[t].size()];
        y[t].push_back(std::transform_reduce(x[t].begin(), x[t].end(), &weights[first], bias));
      }
    }
  });
  return y;
}

Table Each(double (*function)(double), Table x) {
  for (Row& row : x) std::ranges::transform(row, row.begin(), function);
  return x;
}

Table Columns(Table x, size_t first, size_t count) {
  for (Row& row : x) row = Row(row.begin() + first, row.begin() + first + count);
  return x;
}

template <typename Operation>
Table Combine(Table a, Operation operation, const Table& b) {
  for (size_t t = 0; t < a.size(); ++t) std::ranges::transform(a[t], b[t], a[t].begin(), operation);
  return a;
}

void Append(Row& to, std::span<const Row> rows) {
  for (const Row& row : rows) to.insert(to.end(), row.begin(), row.end());
}

double Gelu(double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Silu(double x) { return x * Sigmoid(x); }

Table Embed(const HostModel& model, const std::vector<Token>& tokens) {
  const double masked = static_cast<double>(std::ranges::count(tokens, kMaskToken)) / tokens.size();
  Table x(tokens.size(), Row(model.width));
  for (size_t t = 0; t < x.size(); ++t) {
    for (size_t c = 0; c < model.width; ++c) {
      x[t][c] = model.token_embedding[tokens[t] * x[t].size() + c];
      if (model.token_dropout) x[t][c] *= tokens[t] == kMaskToken ? 0 : 0.88 / (1 - masked);
      if (!model.position_embedding.empty())
        x[t][c] += model.position_embedding[t * model.width + c];
    }
  }
  return model.embedding_norm ? Apply(*model.embedding_norm, x) : x;
}

Table Rotated(Table head, std::span<const float> frequencies) {
  for (size_t t = 0; t < head.size(); ++t) {
    for (size_t i = 0; i < frequencies.size(); ++i) {
      const double angle = static_cast<float>(t) * frequencies[i];
      const double low = head[t][i];
      double& high = head[t][i + frequencies.size()];
      head[t][i] = low * std::cos(angle) - high * std::sin(angle);
      high = high * std::cos(angle) + low * std::sin(angle);
    }
  }
  return head;
}

Table AttentionMap(const Table& queries, const Table& keys) {
  Table map;
  for (const Row& query : queries) {
    Row& row = map.emplace_back();
    for (const Row& key : keys) {
      const double score = std::transform_reduce(query.begin(), query.end(), key.begin(), 0.0);
      row.push_back(std::exp(score / std::sqrt(key.size())));
    }
    const double total = std::reduce(row.begin(), row.end());
    for (double& weight : row) weight /= total;
  }
  return map;
}

void AddContactLogits(const Table& map, double weight, Table& logits) {
  const size_t residues = logits.size();
  const auto both = [&](size_t i, size_t j) { return map[i + 1][j + 1] + map[j + 1][i + 1]; };
  Row sums(residues);
  for (size_t k = 0; k < residues * residues; ++k)
    sums[k / residues] += both(k / residues, k % residues);
  const double total = std::reduce(sums.begin(), sums.end());
  for (size_t i = 0; i < residues; ++i) {
    for (size_t j = 0; j < residues; ++j)
      logits[i][j] += weight * (both(i, j) - sums[i] * sums[j] / total);
  }
}

Table SelfAttention(const HostModel& model, size_t layer, const Table& x, Table& contact_logits) {
  const HostModel::Block& block = model.blocks[layer];
  const size_t size = model.width / model.heads;
  const Table projected = Apply(block.query_key_value, Apply(block.attention_norm, x));
  std::vector<Table> parts;
  for (size_t n = 0; n < 3; ++n) {
    const Table part = Columns(projected, n * model.width, model.width);
    parts.push_back(n < block.query_and_key_norms.size() ? Apply(block.query_and_key_norms[n], part)
                                                         : part);
  }
  Table mixed(x.size(), Row(model.width));
  for (size_t head = 0; head < model.heads; ++head) {
    const auto rotated = [&](const Table& part) {
      return Rotated(Columns(part, head * size, size), model.rotary_frequencies);
    };
    const Table map = AttentionMap(rotated(parts[0]), rotated(parts[1]));
    AddContactLogits(map, model.contact_weights[layer * model.heads + head], contact_logits);
    for (size_t i = 0; i < x.size(); ++i) {
      for (size_t j = 0; j < x.size(); ++j) {
        for (size_t c = head * size; c < (head + 1) * size; ++c)
          mixed[i][c] += map[i][j] * parts[2][j][c];
      }
    }
  }
  return Apply(block.attention_output, mixed);
}

Table FeedForward(const HostModel::Block& block, const Table& x) {
  const Table up = Apply(block.up, Apply(block.feed_forward_norm, x));
  const size_t hidden = block.down.inputs;
  if (up[0].size() == hidden) return Apply(block.down, Each(Gelu, up));
  return Apply(block.down, Combine(Each(Silu, Columns(up, 0, hidden)), std::multiplies(),
                                   Columns(up, hidden, hidden)));
}

}  // namespace

Parts ComputePlainly(const HostModel& model, const EncoderInput& input) {
  const size_t residues = input.tokens.size() - 2;
  Table contact_logits(residues, Row(residues, model.contact_bias));
  std::vector<Table> states = {Embed(model, input.tokens)};
  for (size_t n = 0; n < model.blocks.size(); ++n) {
    const Table x =
        Combine(states[n], std::plus(), SelfAttention(model, n, states[n], contact_logits));
    states.push_back(Combine(x, std::plus(), FeedForward(model.blocks[n], x)));
  }
  const Table& last = states.back() = Apply(model.final_norm, states.back());

  Parts parts;
  for (const size_t layer : input.layers) {
    Append(parts[Part::kLayer], std::span(states[layer]).subspan(1, residues));
  }
  const auto& [dense, norm, decoder] = model.language_model_head;
  Append(parts[Part::kLogits], Apply(decoder, Apply(norm, Each(Gelu, Apply(dense, last)))));
  const auto& [pooler, output] = model.classifier;
  Append(parts[Part::kClasses],
         Apply(output, pooler ? Each(std::tanh, Apply(*pooler, {last[0]})) : last));
  Append(parts[Part::kContacts], Each(Sigmoid, contact_logits));
  return parts;
}

}  // namespace plume::cuda

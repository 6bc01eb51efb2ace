#include "tests/cuda/random_model.h"

#include <array>
#include <cmath>

namespace plume::cuda {

std::string Shape::Name() const {
  return std::array{"Esm2", "Esm1b", "Esmc"}[family] + ("_" + std::to_string(heads)) + "x" +
         std::to_string(head_size);
}

std::vector<Shape> SmallShapes() {
  std::vector<Shape> shapes;
  for (const Shape::Family family : {Shape::kEsm2, Shape::kEsm1b, Shape::kEsmc}) {
    for (const int size : {16, 20, 24, 32, 64, 128}) shapes.push_back({family, 2, size});
  }
  return shapes;
}

RandomModel::RandomModel(const Shape& shape) {
  width = shape.width();
  heads = shape.heads;
  window_tokens = 1024;
  token_dropout = shape.family != Shape::kEsmc;
  token_embedding = Values(kVocabulary.size() * width, 0, 1);
  if (shape.family == Shape::kEsm1b) {
    position_embedding = Values(static_cast<size_t>(window_tokens) * width, 0, 0.5);
    embedding_norm = RandomNorm();
  } else {
    rotary_frequencies = Values(shape.head_size / 2, 0.5, 0.5);
  }
  for (int n = 0; n < shape.layers; ++n) blocks.push_back(n < 2 ? RandomBlock(shape) : blocks[1]);
  final_norm = RandomNorm();
  language_model_head = {RandomLinear(width, width, 1), RandomNorm(),
                         RandomLinear(kVocabulary.size(), width, 3)};
  if (shape.family != Shape::kEsmc) classifier.dense = RandomLinear(width, width, 1);
  classifier.output = RandomLinear(5, width, 2);

  const int all = shape.layers * heads;
  const std::span<float> weights = Values(all, 0, 4);
  for (int i = 0; i < all; ++i) {
    if (i * shape.weighted_heads / all == (i + 1) * shape.weighted_heads / all) weights[i] = 0;
  }
  contact_weights = weights;
  contact_bias = -1;
}

std::span<float> RandomModel::Values(size_t count, float centre, float spread) {
  std::uniform_real_distribution<float> uniform(centre - spread, centre + spread);
  std::vector<float>& values = values_.emplace_back(count);
  for (float& value : values) value = uniform(random_);
  return values;
}

HostNorm RandomModel::RandomNorm() { return {Values(width, 1, 0.3), Values(width, 0, 0.2), 1e-5}; }

HostLinear RandomModel::RandomLinear(size_t outputs, size_t inputs, float gain) {
  const std::span<float> weights = Values(outputs * inputs, 0, gain * std::sqrt(3.0F / inputs));
  return {Values(outputs, 0, 0.2), inputs, [weights](const HostLinear::UseRows& use) {
            use(weights);
            return true;
          }};
}

HostModel::Block RandomModel::RandomBlock(const Shape& shape) {
  const bool gated = shape.family == Shape::kEsmc;
  const size_t hidden = shape.hidden;
  Block block = {.attention_norm = RandomNorm(),
                 .query_key_value = RandomLinear(size_t{3} * width, width, 1.5),
                 .attention_output = RandomLinear(width, width, 0.5),
                 .feed_forward_norm = RandomNorm(),
                 .up = RandomLinear(gated ? 2 * hidden : hidden, width, 1),
                 .down = RandomLinear(width, hidden, 0.5)};
  if (gated) block.query_and_key_norms = {RandomNorm(), RandomNorm()};
  return block;
}

std::vector<Token> RandomTokens(size_t tokens) {
  std::minstd_rand random(tokens);
  std::vector<Token> sequence(tokens);
  for (Token& token : sequence) token = 4 + random() % 20;
  if (tokens > 10) sequence[5] = kMaskToken;
  sequence.front() = kClsToken;
  sequence.back() = kEosToken;
  return sequence;
}

EncoderInput Everything(size_t tokens, size_t layers) {
  return {.tokens = RandomTokens(tokens),
          .layers = {0, 1, layers},
          .logits = true,
          .contacts = true,
          .classes = true,
          .top_pairs = PairChoice{tokens / 2, 3}};
}

}  // namespace plume::cuda

// Needs only the standard library, as do the programs that on_gpu.sh builds with it.
#pragma once

#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "core/backend/cuda/plugin/interface.h"

namespace plume::cuda {

struct Shape {
  enum Family : uint8_t { kEsm2, kEsm1b, kEsmc };

  int width() const { return heads * head_size; }
  std::string Name() const;

  Family family = kEsm2;
  int heads = 0;
  int head_size = 0;
  int layers = 2;
  int weighted_heads = layers * heads - 1;  // For contacts.
  int hidden = family == kEsmc ? width() * 8 / 3 : width() * 4;
};

// Each family with each head size that has a kernel, and with one that is padded.
std::vector<Shape> SmallShapes();

// It has every kind of output: ESM C classifies residues, and the others whole proteins. Blocks
// after the second repeat it.
class RandomModel : public HostModel {
 public:
  explicit RandomModel(const Shape& shape);
  RandomModel(const RandomModel&) = delete;
  RandomModel& operator=(const RandomModel&) = delete;

 private:
  std::span<float> Values(size_t count, float centre, float spread);
  HostNorm RandomNorm();
  HostLinear RandomLinear(size_t outputs, size_t inputs, float gain);
  Block RandomBlock(const Shape& shape);

  std::minstd_rand random_;
  std::deque<std::vector<float>> values_;
};

// With <cls> and <eos>, and a mask if it is long enough.
std::vector<Token> RandomTokens(size_t tokens);

// An input that asks for all but features.
EncoderInput Everything(size_t tokens, size_t layers);

}  // namespace plume::cuda

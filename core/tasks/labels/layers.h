// xcube's basic layers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <span>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"
#include "core/tasks/labels/nd_array.h"

namespace plume {

using Random = std::mt19937_64;

// Rows of a table: tokens, or labels.
using Ids = std::span<const uint32_t>;

struct Embedding {
  // Each weight is `deviation` times a standard normal value, reduced modulo 2 with its sign kept.
  static Embedding TruncatedNormal(size_t count, size_t width, Random& random,
                                   float deviation = 0.01F);

  // [ids, width]
  Matrix operator()(Ids ids) const;

  Matrix weight;
};

// Multiplies element by element, and sums nothing.
struct ElemWiseLin {
  // `x` has one row for each of `rows`.
  Matrix operator()(const Matrix& x, Ids rows) const;

  Matrix weight;
  float bias = 0;
};

// Channels are the rows' columns.
struct BatchNorm {
  explicit BatchNorm(size_t channels);

  void Apply(Matrix& x) const;

  // Uses the statistics of `x`, and moves the running ones a tenth of the way towards them.
  void Train(Matrix& x);

  // Each is [1, channels].
  Matrix gamma, beta, running_mean, running_variance;
};

// Zeroes each value with probability `p`, and scales up the rest.
void Dropout(std::span<float> values, float p, Random& random);

// Batch norm, dropout, a linear layer and its activation; with `lin_first` the last two come first.
class LinBnDrop {
 public:
  struct Options {
    size_t inputs = 0;
    size_t outputs = 0;
    bool bn = true;  // The linear layer has a bias only without it.
    bool ln = true;  // Whether there is a linear layer. It does not mean layer norm.
    float p = 0;
    std::function<float(float)> activation;
    bool lin_first = false;
  };

  // The linear layer acts on the last axis, and the norm's channels are axis 1.
  static absl::StatusOr<LinBnDrop> Create(const Options& options, Random& random);

  // LinBnFlatDrop: the norm's channels are the last axis, and there is always a linear layer.
  static absl::StatusOr<LinBnDrop> CreateFlat(const Options& options, Random& random);

  absl::StatusOr<NdArray<float>> operator()(NdArray<float> x) const;

  // With dropout and the batch's own statistics.
  absl::StatusOr<NdArray<float>> Train(NdArray<float> x, Random& random);

  std::optional<BatchNorm> norm;
  Matrix weight;  // [outputs, inputs]
  Matrix bias;    // [1, outputs], or empty

 private:
  LinBnDrop() = default;

  absl::StatusOr<NdArray<float>> Run(NdArray<float> x,
                                     const std::function<void(Matrix&)>& normalise_and_drop) const;
  absl::Status ApplyLinear(NdArray<float>& x) const;

  Options options_;
  bool flat_ = false;
};

}  // namespace plume

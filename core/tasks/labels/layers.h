// xcube's basic layers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>

#include "core/base/matrix.h"

namespace plume {

using Random = std::mt19937_64;

// Rows of a table: tokens, or labels.
using Ids = std::span<const uint32_t>;

// Real is float or double.
template <typename Real>
struct EmbeddingOf {
  // Each weight is `deviation` times a standard normal value, reduced modulo 2 with its sign kept.
  static EmbeddingOf TruncatedNormal(size_t count, size_t width, Random& random,
                                     float deviation = 0.01F);

  // [ids, width]
  MatrixOf<Real> operator()(Ids ids) const;

  MatrixOf<Real> weight;
};

using Embedding = EmbeddingOf<float>;

// Multiplies element by element, and sums nothing.
struct ElemWiseLin {
  // `x` has one row for each of `rows`.
  Matrix operator()(const Matrix& x, Ids rows) const;

  Matrix weight;
  float bias = 0;
};

// Channels are the rows' columns.
template <typename Real>
struct BatchNormOf {
  explicit BatchNormOf(size_t channels);

  void Apply(MatrixOf<Real>& x) const;

  // Uses the statistics of `x`, and moves the running ones a tenth of the way towards them.
  void Train(MatrixOf<Real>& x);

  // Each is [1, channels].
  MatrixOf<Real> gamma, beta, running_mean, running_variance;
};

using BatchNorm = BatchNormOf<float>;

// Zeroes each value with probability `p`, and scales up the rest.
template <typename Real>
void Dropout(std::span<Real> values, float p, Random& random);

}  // namespace plume

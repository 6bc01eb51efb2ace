#include "core/tasks/labels/layers.h"

#include <algorithm>
#include <cmath>

namespace plume {
namespace {

template <typename Real>
void Normalise(MatrixOf<Real>& x, const MatrixOf<Real>& mean, const MatrixOf<Real>& variance,
               const BatchNormOf<Real>& norm) {
  constexpr auto kEpsilon = static_cast<Real>(1e-5);
  const Eigen::RowVectorX<Real> scale = norm.gamma.array() / (variance.array() + kEpsilon).sqrt();
  for (auto row : x.rowwise()) row = (row - mean.row(0)).cwiseProduct(scale) + norm.beta.row(0);
}

}  // namespace

template <typename Real>
EmbeddingOf<Real> EmbeddingOf<Real>::TruncatedNormal(size_t count, size_t width, Random& random,
                                                     float deviation) {
  std::normal_distribution<float> normal;
  EmbeddingOf embedding = {MatrixOf<Real>(count, width)};
  std::ranges::generate(Values(embedding.weight),
                        [&] { return deviation * std::fmod(normal(random), 2.0F); });
  return embedding;
}

template <typename Real>
MatrixOf<Real> EmbeddingOf<Real>::operator()(Ids ids) const {
  MatrixOf<Real> rows(ids.size(), weight.cols());
  for (size_t i = 0; i < ids.size(); ++i) rows.row(i) = weight.row(ids[i]);
  return rows;
}

Matrix ElemWiseLin::operator()(const Matrix& x, Ids rows) const {
  Matrix y(x.rows(), x.cols());
  for (size_t i = 0; i < rows.size(); ++i) {
    y.row(i) = x.row(i).array() * weight.row(rows[i]).array() + bias;
  }
  return y;
}

template <typename Real>
BatchNormOf<Real>::BatchNormOf(size_t channels)
    : gamma(MatrixOf<Real>::Ones(1, channels)),
      beta(MatrixOf<Real>::Zero(1, channels)),
      running_mean(beta),
      running_variance(gamma) {}

template <typename Real>
void BatchNormOf<Real>::Apply(MatrixOf<Real>& x) const {
  Normalise(x, running_mean, running_variance, *this);
}

template <typename Real>
void BatchNormOf<Real>::Train(MatrixOf<Real>& x) {
  constexpr auto kMomentum = static_cast<Real>(0.1);
  const auto count = static_cast<Real>(x.rows());
  const MatrixOf<Real> mean = x.colwise().mean();
  const MatrixOf<Real> squares = (x.rowwise() - mean.row(0)).colwise().squaredNorm();
  running_mean += kMomentum * (mean - running_mean);
  running_variance += kMomentum * (squares / std::max<Real>(count - 1, 1) - running_variance);
  Normalise<Real>(x, mean, squares / count, *this);
}

template <typename Real>
void Dropout(std::span<Real> values, float p, Random& random) {
  if (p == 0) return;
  // One draw decides four values.
  const auto limit = static_cast<uint16_t>(std::min(p * 65536, 65535.0F));
  const Real factors[] = {0, 1 / (Real{1} - p)};
  uint64_t bits = 0;
  for (size_t i = 0; i < values.size(); ++i, bits >>= 16U) {
    if (i % 4 == 0) bits = random();
    values[i] *= factors[static_cast<uint16_t>(bits) >= limit ? 1 : 0];
  }
}

template struct EmbeddingOf<float>;
template struct EmbeddingOf<double>;
template struct BatchNormOf<float>;
template struct BatchNormOf<double>;
template void Dropout(std::span<float>, float, Random&);
template void Dropout(std::span<double>, float, Random&);

}  // namespace plume

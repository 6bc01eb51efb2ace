#include "core/tasks/labels/layers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/backend/cpu/kernels/product.h"
#include "core/base/status.h"

namespace plume {
namespace {

void Normalise(Matrix& x, const Matrix& mean, const Matrix& variance, const BatchNorm& norm) {
  constexpr float kEpsilon = 1e-5F;
  const Eigen::RowVectorXf scale = norm.gamma.array() / (variance.array() + kEpsilon).sqrt();
  for (auto row : x.rowwise()) row = (row - mean.row(0)).cwiseProduct(scale) + norm.beta.row(0);
}

// PyTorch's start for a linear layer.
Matrix Uniform(size_t rows, size_t columns, size_t inputs, Random& random) {
  const float bound = 1 / std::sqrt(static_cast<float>(inputs));
  std::uniform_real_distribution uniform(-bound, bound);
  Matrix values(rows, columns);
  std::ranges::generate(Values(values), [&] { return uniform(random); });
  return values;
}

}  // namespace

Embedding Embedding::TruncatedNormal(size_t count, size_t width, Random& random, float deviation) {
  std::normal_distribution<float> normal;
  Embedding embedding = {Matrix(count, width)};
  std::ranges::generate(Values(embedding.weight),
                        [&] { return deviation * std::fmod(normal(random), 2.0F); });
  return embedding;
}

Matrix Embedding::operator()(Ids ids) const {
  Matrix rows(ids.size(), weight.cols());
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

BatchNorm::BatchNorm(size_t channels)
    : gamma(Matrix::Ones(1, channels)),
      beta(Matrix::Zero(1, channels)),
      running_mean(beta),
      running_variance(gamma) {}

void BatchNorm::Apply(Matrix& x) const { Normalise(x, running_mean, running_variance, *this); }

void BatchNorm::Train(Matrix& x) {
  constexpr float kMomentum = 0.1F;
  const auto count = static_cast<float>(x.rows());
  const Matrix mean = x.colwise().mean();
  const Matrix squares = (x.rowwise() - mean.row(0)).colwise().squaredNorm();
  running_mean += kMomentum * (mean - running_mean);
  running_variance += kMomentum * (squares / std::max(count - 1, 1.0F) - running_variance);
  Normalise(x, mean, squares / count, *this);
}

void Dropout(std::span<float> values, float p, Random& random) {
  if (p == 0) return;
  // One draw decides four values.
  const auto limit = static_cast<uint16_t>(std::min(p * 65536, 65535.0F));
  const float factors[] = {0, 1 / (1 - p)};
  uint64_t bits = 0;
  for (size_t i = 0; i < values.size(); ++i, bits >>= 16U) {
    if (i % 4 == 0) bits = random();
    values[i] *= factors[static_cast<uint16_t>(bits) >= limit ? 1 : 0];
  }
}

absl::StatusOr<LinBnDrop> LinBnDrop::Create(const Options& options, Random& random) {
  if (options.lin_first && !options.ln) {
    return InvalidArgument("lin_first puts the linear layer first, but ln = false removes it");
  }
  const bool p_fits = options.p >= 0 && options.p < 1;
  if (options.inputs == 0 || (options.ln && options.outputs == 0) || !p_fits) {
    return InvalidArgument("the sizes must be at least 1, and p at least 0 and below 1");
  }
  LinBnDrop layer;
  layer.options_ = options;
  if (options.bn) layer.norm.emplace(options.lin_first ? options.outputs : options.inputs);
  if (options.ln) layer.weight = Uniform(options.outputs, options.inputs, options.inputs, random);
  if (options.ln && !options.bn) layer.bias = Uniform(1, options.outputs, options.inputs, random);
  return layer;
}

absl::StatusOr<LinBnDrop> LinBnDrop::CreateFlat(const Options& options, Random& random) {
  if (!options.ln) return InvalidArgument("LinBnFlatDrop always has its linear layer");
  PLUME_ASSIGN_OR_RETURN(LinBnDrop layer, Create(options, random));
  layer.flat_ = true;
  return layer;
}

absl::StatusOr<NdArray<float>> LinBnDrop::operator()(NdArray<float> x) const {
  return Run(std::move(x), [&](Matrix& rows) {
    if (norm) norm->Apply(rows);
  });
}

absl::StatusOr<NdArray<float>> LinBnDrop::Train(NdArray<float> x, Random& random) {
  return Run(std::move(x), [&](Matrix& rows) {
    if (norm) norm->Train(rows);
    Dropout(Values(rows), options_.p, random);
  });
}

absl::StatusOr<NdArray<float>> LinBnDrop::Run(
    NdArray<float> x, const std::function<void(Matrix&)>& normalise_and_drop) const {
  if (x.shape.size() < 2 || x.values.empty()) return InvalidArgument("the input must be a batch");
  if (options_.lin_first) PLUME_RETURN_IF_ERROR(ApplyLinear(x));

  const size_t axis = flat_ ? x.shape.size() - 1 : 1;
  const size_t channels = x.shape[axis];
  if (norm && channels != norm->gamma.size()) {
    return InvalidArgument("axis ", axis, " has ", channels, " channels, not ", norm->gamma.size());
  }
  const size_t inner = x.Stride(axis);
  Matrix rows(x.values.size() / channels, channels);
  const auto member = [&](size_t row) {
    return Matrix::Map(&x.values[row * channels], channels, inner);
  };
  for (size_t row = 0; row < rows.rows(); row += inner)
    rows.middleRows(row, inner) = member(row).transpose();
  normalise_and_drop(rows);
  for (size_t row = 0; row < rows.rows(); row += inner)
    member(row) = rows.middleRows(row, inner).transpose();

  if (options_.ln && !options_.lin_first) PLUME_RETURN_IF_ERROR(ApplyLinear(x));
  return x;
}

absl::Status LinBnDrop::ApplyLinear(NdArray<float>& x) const {
  if (x.shape.back() != options_.inputs) {
    return InvalidArgument("the last axis has ", x.shape.back(), " values, not ", options_.inputs);
  }
  Matrix y = Product({x.values.data(), x.values.size() / options_.inputs, options_.inputs},
                     View(Matrix(weight.transpose())));
  if (bias.size() > 0) y.rowwise() += bias.row(0);
  if (options_.activation) y = y.unaryExpr(options_.activation);
  x.shape.back() = options_.outputs;
  x.values.assign(y.data(), y.data() + y.size());
  return absl::OkStatus();
}

}  // namespace plume

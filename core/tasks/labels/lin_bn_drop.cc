#include "core/tasks/labels/lin_bn_drop.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/backend/cpu/kernels/product.h"
#include "core/base/status.h"
#include "core/tasks/labels/xml_attention.h"

namespace plume {
namespace {

// PyTorch's start for a linear layer.
template <typename Real>
MatrixOf<Real> Uniform(size_t rows, size_t columns, size_t inputs, Random& random) {
  const float bound = 1 / std::sqrt(static_cast<float>(inputs));
  std::uniform_real_distribution uniform(-bound, bound);
  MatrixOf<Real> values(rows, columns);
  std::ranges::generate(Values(values), [&] { return uniform(random); });
  return values;
}

}  // namespace

template <typename Real>
absl::StatusOr<LinBnDrop<Real>> LinBnDrop<Real>::Create(const Options& options, Random& random) {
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
  if (options.ln)
    layer.weight = Uniform<Real>(options.outputs, options.inputs, options.inputs, random);
  if (options.ln && !options.bn)
    layer.bias = Uniform<Real>(1, options.outputs, options.inputs, random);
  return layer;
}

template <typename Real>
absl::StatusOr<LinBnDrop<Real>> LinBnDrop<Real>::CreateFlat(const Options& options,
                                                            Random& random) {
  if (!options.ln) return InvalidArgument("LinBnFlatDrop always has its linear layer");
  PLUME_ASSIGN_OR_RETURN(LinBnDrop layer, Create(options, random));
  layer.flat_ = true;
  return layer;
}

template <typename Real>
absl::StatusOr<NdArray<Real>> LinBnDrop<Real>::operator()(NdArray<Real> x,
                                                          StillWaiting still_waiting) const {
  return Run(
      std::move(x),
      [&](MatrixOf<Real>& rows) {
        if (norm) norm->Apply(rows);
      },
      still_waiting);
}

template <typename Real>
absl::StatusOr<NdArray<Real>> LinBnDrop<Real>::Train(NdArray<Real> x, Random& random,
                                                     StillWaiting still_waiting) {
  return Run(
      std::move(x),
      [&](MatrixOf<Real>& rows) {
        if (norm) norm->Train(rows);
        Dropout(Values(rows), options_.p, random);
      },
      still_waiting);
}

template <typename Real>
absl::StatusOr<NdArray<Real>> LinBnDrop<Real>::Run(
    NdArray<Real> x, const std::function<void(MatrixOf<Real>&)>& normalise_and_drop,
    StillWaiting still_waiting) const {
  if (x.shape.size() < 2 || x.values.empty()) return InvalidArgument("the input must be a batch");
  if (options_.lin_first) PLUME_RETURN_IF_ERROR(ApplyLinear(x, still_waiting));

  const size_t axis = flat_ ? x.shape.size() - 1 : 1;
  const size_t channels = x.shape[axis];
  if (norm && channels != norm->gamma.size()) {
    return InvalidArgument("axis ", axis, " has ", channels, " channels, not ", norm->gamma.size());
  }
  const size_t inner = x.Stride(axis);
  MatrixOf<Real> rows(x.values.size() / channels, channels);
  const auto member = [&](size_t row) {
    return MatrixOf<Real>::Map(&x.values[row * channels], channels, inner);
  };
  for (size_t row = 0; row < rows.rows(); row += inner)
    rows.middleRows(row, inner) = member(row).transpose();
  normalise_and_drop(rows);
  for (size_t row = 0; row < rows.rows(); row += inner)
    member(row) = rows.middleRows(row, inner).transpose();

  if (options_.ln && !options_.lin_first) PLUME_RETURN_IF_ERROR(ApplyLinear(x, still_waiting));
  return x;
}

template <typename Real>
absl::Status LinBnDrop<Real>::ApplyLinear(NdArray<Real>& x, StillWaiting still_waiting) const {
  if (x.shape.back() != options_.inputs) {
    return InvalidArgument("the last axis has ", x.shape.back(), " values, not ", options_.inputs);
  }
  const MatrixOf<Real> transposed = Transposed(weight);
  PLUME_ASSIGN_OR_RETURN(
      MatrixOf<Real> y,
      LinComb<Real>(View(transposed),
                    {x.values.data(), x.values.size() / options_.inputs, options_.inputs},
                    still_waiting));
  if (bias.size() > 0) y.rowwise() += bias.row(0);
  if (options_.activation) y = y.unaryExpr(options_.activation);
  x.shape.back() = options_.outputs;
  x.values.assign(y.data(), y.data() + y.size());
  return absl::OkStatus();
}

template class LinBnDrop<float>;
template class LinBnDrop<double>;

}  // namespace plume

#include "core/tasks/labels/selectors.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"

namespace plume {
namespace {

template <typename Real>
using LineAction = absl::FunctionRef<void(std::span<Real>)>;

absl::StatusOr<size_t> AxisOf(int64_t given, int64_t rank) {
  if (given >= -rank && given < rank) return given < 0 ? given + rank : given;
  return InvalidArgument("there is no axis ", given, " in an array of rank ", rank);
}

// Lets `action` change each run of elements along `axis`.
template <typename Real>
absl::Status ForEachLine(NdArray<Real>& x, size_t axis, StillWaiting still_waiting,
                         LineAction<Real> action) {
  if (std::ranges::any_of(x.values, [](Real value) { return std::isnan(value); })) {
    return InvalidArgument("the array has NaN, which cannot be ordered");
  }
  if (x.values.empty()) return absl::OkStatus();
  const size_t stride = x.Stride(axis);
  std::vector<Real> line(x.shape[axis]);
  for (size_t index = 0; index < x.values.size() / line.size(); ++index) {
    PLUME_RETURN_IF_ERROR(still_waiting());
    Real* first = &x.values[index / stride * stride * line.size() + index % stride];
    for (size_t i = 0; i < line.size(); ++i) line[i] = first[i * stride];
    action(line);
    for (size_t i = 0; i < line.size(); ++i) first[i * stride] = line[i];
  }
  return absl::OkStatus();
}

struct Pieces {
  size_t axis;
  size_t size;  // Of the runs along it that are sorted apart.
};

absl::StatusOr<Pieces> PiecesOf(const SortAxes& axes, const std::vector<size_t>& shape) {
  PLUME_ASSIGN_OR_RETURN(const size_t sort_axis, AxisOf(axes.sort_axis, shape.size()));
  if (shape.size() == 1) return Pieces{0, shape[0]};
  PLUME_ASSIGN_OR_RETURN(const size_t split_axis, AxisOf(axes.split_axis, shape.size()));
  if (axes.split_size == 0) return InvalidArgument("the size of a piece must be at least 1");
  const size_t length = shape[sort_axis];
  return Pieces{sort_axis, sort_axis == split_axis ? std::min(length, axes.split_size) : length};
}

template <typename Real>
std::span<Real> PieceAt(std::span<Real> line, size_t first, size_t size) {
  return line.subspan(first, std::min(size, line.size() - first));
}

// Leaves a long run unsorted once it is no longer wanted.
template <typename Real>
void Sort(std::span<Real> values, StillWaiting still_waiting) {
  constexpr size_t kAtOnce = size_t{1} << 20;
  if (values.size() <= kAtOnce) return std::sort(values.begin(), values.end());
  if (!still_waiting().ok()) return;
  const size_t half = values.size() / 2;
  std::ranges::nth_element(values, values.begin() + static_cast<ptrdiff_t>(half));
  Sort(values.first(half), still_waiting);
  Sort(values.subspan(half), still_waiting);
}

// Zeroes the values that are below entry k of `sample` in descending order.
template <typename Real>
void KeepFrom(std::span<Real> values, std::span<const Real> sample, size_t k) {
  std::vector<Real> order(sample.begin(), sample.end());
  std::ranges::nth_element(order, order.begin() + static_cast<ptrdiff_t>(k), std::greater<>());
  std::ranges::replace_if(values, [least = order[k]](Real value) { return value < least; }, 0);
}

}  // namespace

template <typename Real>
void KeepTop(std::span<Real> values, size_t k) {
  if (k < values.size()) KeepFrom<Real>(values, values, k);
}

template <typename Real>
void Softmax(std::span<Real> values) {
  // A copy is always aligned alike, so a row's bits do not depend on where it lies.
  Eigen::ArrayX<Real> x = Eigen::ArrayX<Real>::Map(values.data(), values.size());
  x -= x.maxCoeff();
  // Subnormal weights would slow down the products that follow.
  constexpr Real kNegligible = sizeof(Real) == sizeof(float) ? -60 : -600;
  const Eigen::ArrayX<Real> powers = x.max(kNegligible).exp();
  x = (x < kNegligible).select(0, powers);
  Eigen::ArrayX<Real>::Map(values.data(), values.size()) = x / x.sum();
}

template <typename Real>
absl::StatusOr<NdArray<Real>> SplitSort(NdArray<Real> x, const SortAxes& axes, bool descending,
                                        StillWaiting still_waiting) {
  PLUME_ASSIGN_OR_RETURN(const Pieces pieces, PiecesOf(axes, x.shape));
  PLUME_RETURN_IF_ERROR(ForEachLine<Real>(x, pieces.axis, still_waiting, [&](std::span<Real> line) {
    for (size_t first = 0; first < line.size(); first += pieces.size) {
      const std::span<Real> piece = PieceAt(line, first, pieces.size);
      Sort(piece, still_waiting);
      if (descending) std::ranges::reverse(piece);
    }
  }));
  PLUME_RETURN_IF_ERROR(still_waiting());
  return x;
}

template <typename Real>
absl::StatusOr<NdArray<Real>> Inattention(NdArray<Real> x, std::optional<size_t> k,
                                          const SortAxes& axes, StillWaiting still_waiting) {
  PLUME_ASSIGN_OR_RETURN(const Pieces pieces, PiecesOf(axes, x.shape));
  PLUME_RETURN_IF_ERROR(ForEachLine<Real>(x, pieces.axis, still_waiting, [&](std::span<Real> line) {
    const size_t entry = std::min(k.value_or(SIZE_MAX), line.size() - 1);
    const size_t within = entry % pieces.size;
    KeepFrom<Real>(line, PieceAt(line, entry - within, pieces.size), within);
  }));
  return x;
}

template <typename Real>
absl::StatusOr<NdArray<Real>> TopKMax(NdArray<Real> x, std::optional<size_t> k, int64_t axis,
                                      StillWaiting still_waiting) {
  if (x.shape.size() != 3 || axis != 1) {
    return InvalidArgument("topkmax works along axis 1 of an array of rank 3, not along axis ",
                           axis, " of one of rank ", x.shape.size());
  }
  PLUME_RETURN_IF_ERROR(ForEachLine<Real>(x, 1, still_waiting, [&](std::span<Real> line) {
    KeepTop(line, k.value_or(SIZE_MAX));
    Softmax(line);
  }));
  if (std::ranges::all_of(x.values, [](Real value) { return std::isfinite(value); })) return x;
  return InvalidArgument("a line's highest score is infinite, so it has no softmax");
}

// NOLINTBEGIN(bugprone-macro-parentheses): Real is a type.
#define PLUME_SELECTORS(Real)                                                                   \
  template void KeepTop(std::span<Real>, size_t);                                               \
  template void Softmax(std::span<Real>);                                                       \
  template absl::StatusOr<NdArray<Real>> SplitSort(NdArray<Real>, const SortAxes&, bool,        \
                                                   StillWaiting);                               \
  template absl::StatusOr<NdArray<Real>> Inattention(NdArray<Real>, std::optional<size_t>,      \
                                                     const SortAxes&, StillWaiting);            \
  template absl::StatusOr<NdArray<Real>> TopKMax(NdArray<Real>, std::optional<size_t>, int64_t, \
                                                 StillWaiting)
// NOLINTEND(bugprone-macro-parentheses)

PLUME_SELECTORS(float);
PLUME_SELECTORS(double);

}  // namespace plume

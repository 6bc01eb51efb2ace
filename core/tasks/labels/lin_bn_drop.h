// xcube's LinBnDrop and LinBnFlatDrop. Real is float or double.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "core/base/still_waiting.h"
#include "core/tasks/labels/layers.h"
#include "core/tasks/labels/nd_array.h"

namespace plume {

// Batch norm, dropout, a linear layer and its activation; with `lin_first` the last two come first.
template <typename Real>
class LinBnDrop {
 public:
  struct Options {
    size_t inputs = 0;
    size_t outputs = 0;
    bool bn = true;  // The linear layer has a bias only without it.
    bool ln = true;  // Whether there is a linear layer. It does not mean layer norm.
    float p = 0;
    std::function<Real(Real)> activation;
    bool lin_first = false;
  };

  // The linear layer acts on the last axis, and the norm's channels are axis 1.
  static absl::StatusOr<LinBnDrop> Create(const Options& options, Random& random);

  // LinBnFlatDrop: the norm's channels are the last axis, and there is always a linear layer.
  static absl::StatusOr<LinBnDrop> CreateFlat(const Options& options, Random& random);

  absl::StatusOr<NdArray<Real>> operator()(NdArray<Real> x,
                                           StillWaiting still_waiting = AlwaysWaiting) const;

  // With dropout and the batch's own statistics.
  absl::StatusOr<NdArray<Real>> Train(NdArray<Real> x, Random& random,
                                      StillWaiting still_waiting = AlwaysWaiting);

  std::optional<BatchNormOf<Real>> norm;
  MatrixOf<Real> weight;  // [outputs, inputs]
  MatrixOf<Real> bias;    // [1, outputs], or empty

 private:
  LinBnDrop() = default;

  absl::StatusOr<NdArray<Real>> Run(NdArray<Real> x,
                                    const std::function<void(MatrixOf<Real>&)>& normalise_and_drop,
                                    StillWaiting still_waiting) const;
  absl::Status ApplyLinear(NdArray<Real>& x, StillWaiting still_waiting) const;

  Options options_;
  bool flat_ = false;
};

}  // namespace plume

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/aligned_buffer.h"
#include "core/base/matrix_view.h"
#include "core/base/thread_pool.h"
#include "core/kernels/matmul.h"

namespace plume {

// A linear layer whose weights are laid out once for the kernel. Immutable.
class Linear {
 public:
  Linear() = default;

  // Copies the weights, as float16 if that changes none of them. Each part is [outputs, inputs],
  // and several are stacked into one layer. `bias` has a value for each output.
  Linear(std::span<const ConstMatrixView> parts, std::span<const float> bias, ThreadPool& pool);

  // `x` is [rows, inputs] and `out` is [rows, outputs]. A row's result is the same, to the bit,
  // whatever the other rows and the number of threads.
  void Apply(ConstMatrixView x, Epilogue epilogue, MatrixView out, ThreadPool& pool) const;

  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }
  bool is_float16() const { return halves_.data() != nullptr; }

 private:
  size_t inputs_ = 0;
  size_t outputs_ = 0;
  AlignedBuffer<uint16_t> halves_;  // Only one of these two is filled.
  AlignedBuffer<float> floats_;
  std::vector<float> bias_;
};

}  // namespace plume

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/backend/cpu/kernels/layer_norm.h"
#include "core/backend/cpu/kernels/matmul.h"
#include "core/backend/precision.h"
#include "core/base/aligned_buffer.h"
#include "core/base/matrix_view.h"
#include "core/base/thread_pool.h"

namespace plume {

// A linear layer whose weights are laid out once for the kernel. Immutable.
class Linear {
 public:
  Linear() = default;

  // Copies the weights: as bytes with a scale for each output, or else as float16 if that changes
  // none of them. Each part is [outputs, inputs], and several are stacked into one layer. `bias`
  // has a value for each output. Bytes are most accurate for the last part.
  Linear(std::span<const ConstMatrixView> parts, std::span<const float> bias, ThreadPool& pool,
         Precision precision = Precision::kFloat32);

  // `x` is [rows, inputs] and `out` is [rows, outputs]. A row's result is the same, to the bit,
  // whatever the other rows and the number of threads.
  void Apply(ConstMatrixView x, Epilogue epilogue, MatrixView out, ThreadPool& pool) const {
    Run(nullptr, x, epilogue, out, pool);
  }

  // The same for norm(x). In int8 each row is normalised and quantised in one pass.
  void Apply(const LayerNorm& norm, ConstMatrixView x, Epilogue epilogue, MatrixView out,
             ThreadPool& pool) const {
    Run(&norm, x, epilogue, out, pool);
  }

  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }
  bool is_float16() const { return halves_.data() != nullptr; }

 private:
  void PackFloats(const std::vector<const float*>& rows, ThreadPool& pool);
  void PackBytes(const std::vector<const float*>& rows, ThreadPool& pool);

  void Run(const LayerNorm* norm, ConstMatrixView x, Epilogue epilogue, MatrixView out,
           ThreadPool& pool) const;
  void RunInFloats(const LayerNorm* norm, ConstMatrixView x, Epilogue epilogue, MatrixView out,
                   ThreadPool& pool) const;
  void RunInBytes(const LayerNorm* norm, ConstMatrixView x, Epilogue epilogue, MatrixView out,
                  ThreadPool& pool) const;

  size_t inputs_ = 0;
  size_t outputs_ = 0;
  AlignedBuffer<uint16_t> halves_;  // Only one of these three is filled.
  AlignedBuffer<float> floats_;
  AlignedBuffer<int8_t> bytes_;
  std::vector<float> bias_;
  std::vector<float> gains_;   // For each input, applied before it becomes a byte.
  std::vector<float> scales_;  // Of the bytes, for each output.
  std::vector<float> sums_;
};

}  // namespace plume

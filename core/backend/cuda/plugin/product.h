#pragma once

#include <cublasLt.h>

#include <cstddef>

#include "core/backend/cuda/plugin/kernels/tables.h"
#include "core/backend/cuda/plugin/memory.h"

namespace plume::cuda {

using Blas = Owned<cublasLtHandle_t, cublasLtDestroy>;

Blas CreateBlas();

// What NVIDIA recommends for Hopper and later.
inline constexpr size_t kBlasWorkspaceBytes = size_t{32} << 20U;

// out = in W^T + bias, from float16 to float16 with sums in float32.
class Product {
 public:
  Product() = default;

  // Chooses one algorithm for any number of rows, and one that does not split a sum, so that a
  // row's bits do not depend on the batch. Rows of `in` will be `input_stride` apart.
  Product(cublasLtHandle_t blas, const LinearOf<__half>& layer, int input_stride);

  int outputs() const { return layer_.outputs; }
  int inputs() const { return layer_.inputs; }

  Rows<__half> Apply(const __half* in, int rows, __half* out, void* workspace,
                     cudaStream_t stream) const;

 private:
  struct Description;

  cublasLtHandle_t blas_ = nullptr;
  LinearOf<__half> layer_;
  int input_stride_ = 0;
  cublasLtMatmulAlgo_t algorithm_ = {};
};

}  // namespace plume::cuda

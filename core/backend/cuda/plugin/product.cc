#include "core/backend/cuda/plugin/product.h"

#include <cstdint>

namespace plume::cuda {
namespace {

constexpr const char* kDescribing = "describing a product";
constexpr int kTypicalRows = 16384;

using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

Layout ColumnMajor(int rows, int columns, int stride) {
  cublasLtMatrixLayout_t layout = nullptr;
  Check(cublasLtMatrixLayoutCreate(&layout, CUDA_R_16F, rows, columns, stride), kDescribing);
  return Layout(layout);
}

}  // namespace

// cuBLASLt is column-major, so it sees out^T = W in^T.
struct Product::Description {
  Description(const Product& product, int rows)
      : weights(ColumnMajor(product.inputs(), product.outputs(), product.inputs())),
        in(ColumnMajor(product.inputs(), rows, product.input_stride_)),
        out(ColumnMajor(product.outputs(), rows, product.outputs())) {
    cublasLtMatmulDesc_t created = nullptr;
    Check(cublasLtMatmulDescCreate(&created, CUBLAS_COMPUTE_32F, CUDA_R_32F), kDescribing);
    operation.reset(created);
    Set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    Set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    Set<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.layer_.bias);
  }

  template <typename T>
  void Set(cublasLtMatmulDescAttributes_t attribute, T value) {
    Check(cublasLtMatmulDescSetAttribute(operation.get(), attribute,
                                         static_cast<const void*>(&value), sizeof(T)),
          kDescribing);
  }

  Layout weights, in, out;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
};

Blas CreateBlas() {
  cublasLtHandle_t blas = nullptr;
  Check(cublasLtCreate(&blas), "starting cuBLASLt");
  return Blas(blas);
}

Product::Product(cublasLtHandle_t blas, const LinearOf<__half>& layer, int input_stride)
    : blas_(blas), layer_(layer), input_stride_(input_stride) {
  constexpr const char* kChoosing = "choosing a product's algorithm";
  cublasLtMatmulPreference_t preference = nullptr;
  Check(cublasLtMatmulPreferenceCreate(&preference), kChoosing);
  const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    Check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(value)),
          kChoosing);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{kBlasWorkspaceBytes});
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_NONE});

  const Description d(*this, kTypicalRows);
  cublasLtMatmulHeuristicResult_t best = {};
  int found = 0;
  Check(cublasLtMatmulAlgoGetHeuristic(blas, d.operation.get(), d.weights.get(), d.in.get(),
                                       d.out.get(), d.out.get(), preference, 1, &best, &found),
        kChoosing);
  if (found == 0) Check(CUBLAS_STATUS_NOT_SUPPORTED, kChoosing);
  algorithm_ = best.algo;
}

Rows<__half> Product::Apply(const __half* in, int rows, __half* out, void* workspace,
                            cudaStream_t stream) const {
  const Description d(*this, rows);
  const float alpha = 1;
  const float beta = 0;
  Check(cublasLtMatmul(blas_, d.operation.get(), &alpha, layer_.weights, d.weights.get(), in,
                       d.in.get(), &beta, out, d.out.get(), out, d.out.get(), &algorithm_,
                       workspace, kBlasWorkspaceBytes, stream),
        "multiplying matrices");
  return {out, rows, outputs()};
}

}  // namespace plume::cuda

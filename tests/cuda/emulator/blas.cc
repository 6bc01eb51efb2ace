// D = A^T B + bias in float16, column-major. It refuses what cuBLASLt's documentation rules out,
// what would miss the tensor cores, and all that the plug-in has no use for.

#include <array>
#include <cstring>
#include <vector>

#include "cublasLt.h"
#include "cuda_fp16.h"
#include "tests/cuda/emulator/machine.h"

// NOLINTBEGIN(readability-identifier-naming): cuBLASLt's names.
struct cublasLtContext {
  int device;
};

struct cublasLtMatrixLayoutOpaque_t {
  bool operator==(const cublasLtMatrixLayoutOpaque_t&) const = default;

  cudaDataType_t type;
  uint64_t rows;
  uint64_t columns;
  uint64_t stride;
};

struct cublasLtMatmulDescOpaque_t {
  int32_t transpose_a = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const __half* bias = nullptr;
};

struct cublasLtMatmulPreferenceOpaque_t {
  uint64_t workspace_bytes = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;

// What an algorithm was chosen for.
enum AlgorithmField : uint8_t { kOutputs, kInputs, kWorkspace, kSplitsSums };

template <typename T>
cublasStatus_t Create(T** created, const T& value) {
  *created = new T(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t Destroy(T* object) {
  delete object;
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t Set(T& attribute, const void* value, size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(static_cast<void*>(&attribute), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// The heuristic assumes this alignment unless it is told another.
bool IsUsable(const void* memory, size_t bytes) {
  return reinterpret_cast<uintptr_t>(memory) % 256 == 0 && emulator::IsOnDevice(memory, bytes);
}

size_t Elements(const Layout& layout) { return (layout.columns - 1) * layout.stride + layout.rows; }

cublasStatus_t CheckProblem(const cublasLtContext& handle,
                            const cublasLtMatmulDescOpaque_t& operation, const Layout& a,
                            const Layout& b, const Layout& c, const Layout& d) {
  if (handle.device != emulator::CurrentDevice() || a.rows != b.rows || d.rows != a.columns ||
      d.columns != b.columns || c != d || !IsUsable(operation.bias, d.rows * sizeof(__half))) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const auto is_fast = [](const Layout& layout) {
    return layout.type == CUDA_R_16F && layout.rows % 8 == 0 && layout.stride % 8 == 0;
  };
  return operation.transpose_a == CUBLAS_OP_T && operation.epilogue == CUBLASLT_EPILOGUE_BIAS &&
                 is_fast(a) && is_fast(b) && is_fast(d)
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_NOT_SUPPORTED;
}

// `first` is where each sum starts, which changes its last bits.
void Multiply(const __half* a, const Layout& a_layout, const __half* b, const Layout& b_layout,
              float alpha, const __half* bias, size_t first, __half* d, const Layout& d_layout) {
  const size_t inputs = a_layout.rows;
  const std::vector<float> weights(a, a + Elements(a_layout));
  const std::vector<float> rows(b, b + Elements(b_layout));
  for (size_t j = 0; j < d_layout.columns; ++j) {
    for (size_t i = 0; i < d_layout.rows; ++i) {
      const float* x = &weights[i * a_layout.stride];
      const float* y = &rows[j * b_layout.stride];
      std::array<float, 8> parts = {};
      for (size_t k = 0; k < inputs; k += 8) {
        for (size_t n = 0; n < 8; ++n) parts[n] += x[k + n] * y[k + n];
      }
      float sum = 0;
      for (size_t n = 0; n < 8; ++n) sum += parts[(first + n) % 8];
      d[j * d_layout.stride + i] = __float2half(alpha * sum + static_cast<float>(bias[i]));
    }
  }
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return std::array{"success", "out of memory", "invalid value", "execution failed",
                    "not supported"}
      .at(status);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return Create(handle, {emulator::CurrentDevice()});
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return Destroy(handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType_t type,
                                          uint64_t rows, uint64_t columns, int64_t stride) {
  if (rows == 0 || columns == 0 || stride < rows) return CUBLAS_STATUS_INVALID_VALUE;
  return Create(layout, {type, rows, columns, static_cast<uint64_t>(stride)});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return Destroy(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t /*sums*/, cudaDataType_t scales) {
  return scales == CUDA_R_32F ? Create(operation, {}) : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return Destroy(operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return Set(operation->transpose_a, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return Set(operation->epilogue, value, bytes);
  return Set(operation->bias, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return Create(preference, {});
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return Destroy(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  return attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
             ? Set(preference->workspace_bytes, value, bytes)
             : Set(preference->reductions, value, bytes);
}

// It takes all that it is allowed: the whole workspace, and sums that depend on the batch.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  if (wanted < 1) return CUBLAS_STATUS_INVALID_VALUE;
  results[0] = {{{a->columns, a->rows, preference->workspace_bytes, preference->reductions}}};
  *found = 1;
  return CheckProblem(*handle, *operation, *a, *b, *c, *d);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  if (const cublasStatus_t status =
          CheckProblem(*handle, *operation, *a_layout, *b_layout, *c_layout, *d_layout)) {
    return status;
  }
  const auto holds = [](const void* memory, const Layout& layout) {
    return IsUsable(memory, Elements(layout) * sizeof(__half));
  };
  const uint64_t* chosen = algorithm->data;
  if (!holds(a, *a_layout) || !holds(b, *b_layout) || !holds(d, *d_layout) || b == d ||
      !IsUsable(workspace, workspace_bytes) || workspace_bytes < chosen[kWorkspace]) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (chosen[kOutputs] != a_layout->columns || chosen[kInputs] != a_layout->rows || c != d ||
      *static_cast<const float*>(beta) != 0) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const float scale =
      *static_cast<const float*>(alpha) * (emulator::HasFault("product") ? 0.9F : 1);
  const size_t first = chosen[kSplitsSums] != 0 ? d_layout->columns : 0;
  const cudaError_t queued = emulator::Enqueue(
      stream, [=, weights = *a_layout, in = *b_layout, out = *d_layout, bias = operation->bias] {
        Multiply(static_cast<const __half*>(a), weights, static_cast<const __half*>(b), in, scale,
                 bias, first, static_cast<__half*>(d), out);
      });
  return queued == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

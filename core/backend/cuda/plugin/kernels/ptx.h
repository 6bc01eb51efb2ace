// The instructions that CUDA C++ has no name for, all of sm_80. Any compiler but nvcc gets only
// their declarations, and the tests define them for a CPU.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

namespace plume::cuda {

#ifdef __CUDACC__
#define PLUME_PTX(...) {__VA_ARGS__}
#define PLUME_INSTRUCTION __device__ inline
#else
#define PLUME_PTX(...) ;
#define PLUME_INSTRUCTION
#endif

// clang-format off
PLUME_INSTRUCTION float Exp2(float x) PLUME_PTX(
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
)

// c[16, 8] += a[16, 16] b[16, 8], over a warp.
PLUME_INSTRUCTION void Mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) PLUME_PTX(
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
)

// Four 8 x 8 matrices from shared memory. Lane l names row l%8 of matrix l/8.
PLUME_INSTRUCTION void LoadMatrices(uint32_t (&r)[4], const __half* row) PLUME_PTX(
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
)

PLUME_INSTRUCTION void LoadTransposed(uint32_t (&r)[4], const __half* row) PLUME_PTX(
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
)

// Eight values, from global to shared memory. They have arrived after WaitForCopies.
PLUME_INSTRUCTION void StartCopy8(__half* to, const __half* from) PLUME_PTX(
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(to))), "l"(from)
               : "memory");
)

// For those of the whole block.
PLUME_INSTRUCTION void WaitForCopies() PLUME_PTX(
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
)
// clang-format on

}  // namespace plume::cuda

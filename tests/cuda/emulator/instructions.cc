// ptx.h on a CPU. The fragments' layouts are those of the PTX manual, and of CUTLASS's traits.

#include <cstring>
#include <utility>
#include <vector>

#include "core/backend/cuda/plugin/kernels/ptx.h"
#include "tests/cuda/emulator/machine.h"
#include "tests/cuda/emulator/threads.h"

namespace plume::cuda {
namespace {

using emulator::Require;
using MatrixRow = std::array<__half, 8>;

bool IsAligned(const void* address) { return reinterpret_cast<uintptr_t>(address) % 16 == 0; }

void Load(uint32_t (&r)[4], const __half* row, bool transposed) {
  Require(IsAligned(row), "ldmatrix needs rows that are aligned to 16 bytes");
  MatrixRow mine;
  std::memcpy(mine.data(), row, sizeof(mine));
  const std::array<MatrixRow, 32>& rows = emulator::Exchange(mine);
  const int i = emulator::Lane() / 4;
  const int j = emulator::Lane() % 4 * 2;
  for (size_t m = 0; m < 4; ++m) {
    const MatrixRow* matrix = &rows[8 * m];
    r[m] = std::bit_cast<uint32_t>(transposed ? __half2{matrix[j][i], matrix[j + 1][i]}
                                              : __half2{matrix[i][j], matrix[i][j + 1]});
  }
}

auto& CopiesOfThread() {
  static std::array<std::vector<std::pair<__half*, const __half*>>, 1024> copies;
  return copies[emulator::ThreadIndex()];
}

}  // namespace

float Exp2(float x) {
  const float power = std::exp2(x);
  return std::fpclassify(power) == FP_SUBNORMAL ? 0 : power;
}

void Mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  struct Operands {
    float a[16][16];
    float b[8][16];  // By column.
  };
  static Operands buffers[2];
  Operands& all = buffers[emulator::IsOddMeeting() ? 1 : 0];
  const int group = emulator::Lane() / 4;
  const int pair = emulator::Lane() % 4 * 2;
  const auto put = [&](float* k, uint32_t bits) {
    const float2 values = __half22float2(std::bit_cast<__half2>(bits));
    k[pair] = values.x;
    k[pair + 1] = values.y;
  };
  for (size_t i = 0; i < 4; ++i) put(&all.a[group + i % 2 * 8][i / 2 * 8], a[i]);
  put(&all.b[group][0], b0);
  put(&all.b[group][8], b1);
  emulator::MeetWarp();
  for (int k = 0; k < 16; ++k) {
    c[0] += all.a[group][k] * all.b[pair][k];
    c[1] += all.a[group][k] * all.b[pair + 1][k];
    c[2] += all.a[group + 8][k] * all.b[pair][k];
    c[3] += all.a[group + 8][k] * all.b[pair + 1][k];
  }
}

void LoadMatrices(uint32_t (&r)[4], const __half* row) { Load(r, row, false); }

void LoadTransposed(uint32_t (&r)[4], const __half* row) { Load(r, row, true); }

// The target holds NaN until the copy is waited for.
void StartCopy8(__half* to, const __half* from) {
  Require(IsAligned(to) && IsAligned(from),
          "cp.async needs addresses that are aligned to 16 bytes");
  std::memset(to, 0xff, 16);
  CopiesOfThread().emplace_back(to, from);
}

void WaitForCopies() {
  for (const auto& [to, from] : CopiesOfThread()) std::memcpy(to, from, 16);
  CopiesOfThread().clear();
  __syncthreads();
}

}  // namespace plume::cuda

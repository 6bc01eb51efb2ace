#include "core/backend/cuda/plugin/kernels/residual.h"

#include "core/backend/cuda/plugin/kernels/launch.h"

namespace plume::cuda {
namespace {

__device__ float4 Plus(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

__device__ Half4 Narrowed(float4 v) {
  return {__floats2half2_rn(v.x, v.y), __floats2half2_rn(v.z, v.w)};
}

__device__ float4 Widened(Half4 v) {
  const float2 low = __half22float2(v.low);
  const float2 high = __half22float2(v.high);
  return {low.x, low.y, high.x, high.y};
}

__global__ void EmbedKernel(const TokenRow* tokens, const float4* table, const float4* positions,
                            int rows, int vectors, float4* x) {
  const int i = ThreadNumber();
  if (i >= rows * vectors) return;
  const TokenRow row = tokens[i / vectors];
  const float4 e = table[row.token * vectors + i % vectors];
  const float4 scaled = {e.x * row.scale, e.y * row.scale, e.z * row.scale, e.w * row.scale};
  x[i] = positions ? Plus(scaled, positions[row.position * vectors + i % vectors]) : scaled;
}

// A warp holds a row in registers, kVectors float4 in each lane.
template <int kVectors>
__global__ void __launch_bounds__(kThreads)
    AddAndNormKernel(float4* __restrict__ x, const Half4* __restrict__ branch,
                     const float4* __restrict__ gamma, const float4* __restrict__ beta,
                     float epsilon, int rows, int vectors, Half4* __restrict__ y) {
  if (WarpNumber() >= rows) return;
  const int lane = Lane();
  const int start = WarpNumber() * vectors;
  x += start;
  float4 v[kVectors];
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const int column = i * 32 + lane;
    v[i] = column < vectors ? x[column] : float4{};
    if (branch && column < vectors) v[i] = Plus(v[i], Widened(branch[start + column]));
    sum += (v[i].x + v[i].y) + (v[i].z + v[i].w);
  }
  const float mean = WarpSum(sum) / (4 * vectors);
  float squares = 0;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    if (i * 32 + lane >= vectors) continue;
    if (branch && y) x[i * 32 + lane] = v[i];
    v[i] = Plus(v[i], {-mean, -mean, -mean, -mean});
    squares += (v[i].x * v[i].x + v[i].y * v[i].y) + (v[i].z * v[i].z + v[i].w * v[i].w);
  }
  const float scale = rsqrtf(WarpSum(squares) / (4 * vectors) + epsilon);
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const int column = i * 32 + lane;
    if (column >= vectors) continue;
    const float4 g = gamma[column];
    const float4 b = beta[column];
    const float4 out = {v[i].x * scale * g.x + b.x, v[i].y * scale * g.y + b.y,
                        v[i].z * scale * g.z + b.z, v[i].w * scale * g.w + b.w};
    if (y) {
      y[start + column] = Narrowed(out);
    } else {
      x[column] = out;
    }
  }
}

// Grid: (sums, groups of 32 columns). Each warp takes every eighth row.
__global__ void SumRowsKernel(const RowSum* sums, const float* x, int width,
                              const double* weights) {
  constexpr int kWarps = kThreads / 32;
  __shared__ double parts[kWarps][32];
  const RowSum wanted = sums[blockIdx.x];
  const int warp = threadIdx.x / 32;
  const int column = blockIdx.y * 32 + Lane();
  double part = 0;
  for (int token = warp; token < wanted.sequence.tokens && column < width; token += kWarps) {
    const int row = wanted.sequence.first_row + token;
    part += weights[row] * x[row * width + column];
  }
  parts[warp][Lane()] = part;
  __syncthreads();
  if (warp > 0 || column >= width) return;
  double total = 0;
  for (const auto& of_warp : parts) total += of_warp[Lane()];
  wanted.sum[column] = total;
}

__global__ void GatherRowsKernel(List<const int> rows, const float4* x, int vectors, Half4* y) {
  const int i = ThreadNumber();
  if (i < rows.size * vectors) y[i] = Narrowed(x[rows.data[i / vectors] * vectors + i % vectors]);
}

}  // namespace

void Embed(const TokenRow* tokens, const float* table, const float* positions, Rows<float> x,
           cudaStream_t stream) {
  const int vectors = x.columns / 4;
  LaunchThreads(EmbedKernel, x.rows * vectors, stream, tokens, As<float4>(table),
                As<float4>(positions), x.rows, vectors, As<float4>(x.data));
}

void AddAndNorm(Rows<float> x, const __half* branch, const Norm& norm, __half* y,
                cudaStream_t stream) {
  const auto kernel = x.columns <= 384    ? AddAndNormKernel<3>
                      : x.columns <= 640  ? AddAndNormKernel<5>
                      : x.columns <= 1280 ? AddAndNormKernel<10>
                      : x.columns <= 2560 ? AddAndNormKernel<20>
                                          : AddAndNormKernel<kWidestModel / 128>;
  LaunchWarps(kernel, x.rows, stream, As<float4>(x.data), As<Half4>(branch), As<float4>(norm.gamma),
              As<float4>(norm.beta), norm.epsilon, x.rows, x.columns / 4, As<Half4>(y));
}

void SumRows(List<const RowSum> sums, Rows<float> x, const double* weights, cudaStream_t stream) {
  Launch(SumRowsKernel, dim3(sums.size, DivideUp(x.columns, 32)), kThreads, stream, sums.data,
         x.data, x.columns, weights);
}

void GatherRows(List<const int> rows, Rows<float> x, __half* y, cudaStream_t stream) {
  const int vectors = x.columns / 4;
  LaunchThreads(GatherRowsKernel, rows.size * vectors, stream, rows, As<float4>(x.data), vectors,
                As<Half4>(y));
}

}  // namespace plume::cuda

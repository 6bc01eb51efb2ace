#include "core/backend/cuda/plugin/kernels/dense.h"

#include <cmath>

#include "core/backend/cuda/plugin/kernels/launch.h"

namespace plume::cuda {
namespace {

__device__ float GeluOf(float x) { return 0.5F * x * (1 + erff(x * 0.70710678F)); }

__device__ float SiluOf(float x) { return x / (1 + expf(-x)); }

__global__ void GeluKernel(Half8* values, int count) {
  const int i = ThreadNumber();
  if (i >= count) return;
  Half8 v = values[i];
#pragma unroll
  for (__half2& pair : v.pairs) {
    const float2 f = __half22float2(pair);
    pair = __floats2half2_rn(GeluOf(f.x), GeluOf(f.y));
  }
  values[i] = v;
}

// `vectors` are those of half a row.
__global__ void SwiGluKernel(Half8* values, int rows, int vectors) {
  const int i = ThreadNumber();
  if (i >= rows * vectors) return;
  Half8* const place = values + (i / vectors * vectors + i);
  Half8 gates = place[0];
  const Half8 ups = place[vectors];
#pragma unroll
  for (int n = 0; n < 4; ++n) {
    const float2 gate = __half22float2(gates.pairs[n]);
    const float2 up = __half22float2(ups.pairs[n]);
    gates.pairs[n] = __floats2half2_rn(SiluOf(gate.x) * up.x, SiluOf(gate.y) * up.y);
  }
  place[0] = gates;
}

// A warp for each output of each row.
__global__ void SmallLinearKernel(LinearOf<float> layer, const float* x, List<const int> rows,
                                  bool tanh, float* y) {
  const int i = WarpNumber();
  if (i >= rows.size * layer.outputs) return;
  const int row = i / layer.outputs;
  const int output = i % layer.outputs;
  const int x_start = (rows.data ? rows.data[row] : row) * layer.inputs;
  const int weights_start = output * layer.inputs;
  float sum = 0;
  for (int k = Lane(); k < layer.inputs; k += 32) {
    sum += x[x_start + k] * layer.weights[weights_start + k];
  }
  sum = WarpSum(sum) + layer.bias[output];
  if (Lane() == 0) y[i] = tanh ? tanhf(sum) : sum;
}

__global__ void PlaceWeightsKernel(Rows<const float> from, const int* row_places,
                                   const int* column_places, Rows<__half> to) {
  const int i = ThreadNumber();
  if (i >= from.rows * from.columns) return;
  to.data[row_places[i / from.columns] * to.columns + column_places[i % from.columns]] =
      __float2half(from.data[i]);
}

}  // namespace

void Gelu(Rows<__half> values, cudaStream_t stream) {
  const int count = values.rows * (values.columns / 8);
  LaunchThreads(GeluKernel, count, stream, As<Half8>(values.data), count);
}

void SwiGlu(Rows<__half> values, cudaStream_t stream) {
  const int vectors = values.columns / 16;
  LaunchThreads(SwiGluKernel, values.rows * vectors, stream, As<Half8>(values.data), values.rows,
                vectors);
}

void SmallLinear(const LinearOf<float>& layer, const float* x, List<const int> rows, bool tanh,
                 float* y, cudaStream_t stream) {
  LaunchWarps(SmallLinearKernel, rows.size * layer.outputs, stream, layer, x, rows, tanh, y);
}

void PlaceWeights(Rows<const float> from, const int* row_places, const int* column_places,
                  Rows<__half> to, cudaStream_t stream) {
  LaunchThreads(PlaceWeightsKernel, from.rows * from.columns, stream, from, row_places,
                column_places, to);
}

}  // namespace plume::cuda

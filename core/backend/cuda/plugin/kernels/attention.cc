#include "core/backend/cuda/plugin/kernels/attention.h"

#include "core/backend/cuda/plugin/kernels/scores.h"

namespace plume::cuda {
namespace {

__global__ void ComputeTurnsKernel(const float* frequencies, int positions, int pairs,
                                   float2* turns) {
  const int i = ThreadNumber();
  if (i >= positions * pairs) return;
  const int position = i / pairs;
  // The models were trained with this product rounded to float32.
  const double angle = static_cast<float>(position) * frequencies[i % pairs];
  double sine;
  double cosine;
  sincospi(angle * std::numbers::inv_pi, &sine, &cosine);
  turns[i] = {static_cast<float>(cosine), static_cast<float>(sine)};
}

// A warp for each row. Its later passes find the row in the cache.
__global__ void NormProjectionKernel(Heads heads, int part, Norm norm) {
  if (WarpNumber() >= heads.rows) return;
  const HeadShape shape = heads.shape;
  const int pairs = shape.width() / 2;
  const int channels = shape.count * shape.true_size;
  __half2* const row =
      &reinterpret_cast<__half2*>(heads.projected)[(3 * WarpNumber() + part) * pairs];
  float sum = 0;
  for (int i = Lane(); i < pairs; i += 32) {
    const float2 v = __half22float2(row[i]);
    sum += v.x + v.y;
  }
  const float mean = WarpSum(sum) / channels;
  float squares = 0;
  for (int i = Lane(); i < pairs; i += 32) {
    if (shape.size != shape.true_size && 2 * i % shape.size >= shape.true_size) continue;
    const float2 v = __half22float2(row[i]);
    squares += (v.x - mean) * (v.x - mean) + (v.y - mean) * (v.y - mean);
  }
  const float scale = rsqrtf(WarpSum(squares) / channels + norm.epsilon);
  for (int i = Lane(); i < pairs; i += 32) {
    const float2 v = __half22float2(row[i]);
    const float2 g = reinterpret_cast<const float2*>(norm.gamma)[i];
    const float2 b = reinterpret_cast<const float2*>(norm.beta)[i];
    row[i] = __floats2half2_rn((v.x - mean) * scale * g.x + b.x, (v.y - mean) * scale * g.y + b.y);
  }
}

// An infinite key could score minus infinity and vanish from the softmax. As NaN it cannot.
__device__ __half2 NanIfInfinite(__half2 pair) {
  return __hfma2(pair, __floats2half2_rn(0, 0), pair);
}

// `vectors` are those of one row's keys.
template <typename T>
__global__ void RotateKeysKernel(const TokenRow* tokens, const float4* turns, int rows, int vectors,
                                 Half8* projected) {
  const int i = ThreadNumber();
  if (i >= rows * vectors) return;
  const int row = i / vectors;
  const int column = i % vectors;
  const int turn = tokens[row].position * (T::kHead / 4) + column % T::kChunks * 2;
  const float4 a = turns[turn];
  const float4 b = turns[turn + 1];
  const float2 of_pairs[] = {{a.x, a.y}, {a.z, a.w}, {b.x, b.y}, {b.z, b.w}};
  Half8& place = projected[(3 * row + 1) * vectors + column];
  Half8 keys = place;
#pragma unroll
  for (int n = 0; n < 4; ++n) keys.pairs[n] = NanIfInfinite(Rotate(keys.pairs[n], of_pairs[n], 1));
  place = keys;
}

// One warp's running softmax: out / sum is the result for the keys seen so far.
template <typename T>
struct Softmax {
  // With kLast, only `count` of the keys exist.
  template <int kGroups, bool kLast>
  __device__ void Add(const typename T::Queries& q, const __half* keys, const __half* values,
                      int count) {
    typename T::Scores s = {};
    Score<T, kGroups>(s, q, keys);
    RaisePeaks<kGroups, kLast>(s, count);
    MixValues<kGroups>(s, values);
  }

  template <int kGroups, bool kLast>
  __device__ void RaisePeaks(typename T::Scores& s, int count) {
    const int first_key = Lane() % 4 * 2;
#pragma unroll
    for (int r = 0; r < 2 * T::kRowTiles; ++r) {
      const int m = r / 2;
      const int i = r % 2 * 2;
      float top = peak[r];
#pragma unroll
      for (int n = 0; n < 2 * kGroups; ++n) {
        if (kLast && n * 8 + first_key >= count) s[m][n][i] = -INFINITY;
        if (kLast && n * 8 + first_key + 1 >= count) s[m][n][i + 1] = -INFINITY;
        top = fmaxf(top, fmaxf(s[m][n][i], s[m][n][i + 1]));
      }
      top = fmaxf(top, __shfl_xor_sync(kAllLanes, top, 1));
      top = fmaxf(top, __shfl_xor_sync(kAllLanes, top, 2));
      const float shrink = Exp2(peak[r] - top);
      peak[r] = top;
      sum[m][i] *= shrink;
#pragma unroll
      for (auto& chunk : out[m]) {
        chunk[i] *= shrink;
        chunk[i + 1] *= shrink;
      }
    }
  }

  template <int kGroups>
  __device__ void MixValues(const typename T::Scores& s, const __half* values) {
    constexpr uint32_t kOnes = 0x3c003c00;
    const int lane = Lane();
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      uint32_t p[T::kRowTiles][4];
#pragma unroll
      for (int m = 0; m < T::kRowTiles; ++m) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const float* pair = &s[m][2 * group + i / 2][i % 2 * 2];
          const float top = peak[2 * m + i % 2];
          p[m][i] = Bits(__floats2half2_rn(Exp2(pair[0] - top), Exp2(pair[1] - top)));
        }
        Mma(sum[m], p[m], kOnes, kOnes);  // The sum of the weights as they were rounded.
      }
#pragma unroll
      for (int chunk = 0; chunk < T::kChunks; chunk += 2) {
        uint32_t v[4];
        LoadTransposed(v, &values[(group * 16 + lane % 16) * T::kStride +
                                  min(chunk + lane / 16, T::kChunks - 1) * 8]);
#pragma unroll
        for (int m = 0; m < T::kRowTiles; ++m) {
          Mma(out[m][chunk], p[m], v[0], v[1]);
          if (chunk + 1 < T::kChunks) Mma(out[m][chunk + 1], p[m], v[2], v[3]);
        }
      }
    }
  }

  float peak[2 * T::kRowTiles];
  float sum[T::kRowTiles][4];  // Only [0] and [2] are used.
  float out[T::kRowTiles][T::kChunks][4];
};

// A block for each head of each tile.
template <typename T>
__global__ void __launch_bounds__(kAttentionThreads, 1)
    AttendKernel(const Tile* __restrict__ tiles, const __half* __restrict__ projected,
                 const float2* __restrict__ turns, float query_scale, int heads, int rows,
                 __half* __restrict__ mixed, float* __restrict__ log_sums) {
  alignas(16) __shared__ __half keys[2][T::kKeys * T::kStride];
  alignas(16) __shared__ __half values[2][T::kKeys * T::kStride];
  const Tile tile = tiles[blockIdx.x / heads];
  const int head = blockIdx.x % heads;
  const int width = heads * T::kHead;
  const int stride = 3 * width;
  const int tokens = tile.sequence.tokens;
  const int first_query = T::FirstQueryOfWarp(tile);
  const __half* source = &projected[tile.sequence.first_row * stride + head * T::kHead];
  const auto start_copies = [&](int first, int stage) {
    StartCopy<T>(keys[stage], source + width, stride, first, tokens);
    StartCopy<T>(values[stage], source + width + width, stride, first, tokens);
  };

  start_copies(0, 0);
  typename T::Queries q;
  LoadQueries<T>(q, source, stride, turns, query_scale, first_query, tokens);
  Softmax<T> softmax = {};
#pragma unroll
  for (float& peak : softmax.peak) peak = -INFINITY;

  int first = 0;
  int stage = 0;
  for (; first + T::kKeys < tokens; first += T::kKeys, stage ^= 1) {
    WaitForCopies();  // Also: every warp has finished with the other stage.
    start_copies(first + T::kKeys, stage ^ 1);
    if (first_query >= tokens) continue;
    softmax.template Add<T::kKeys / 16, false>(q, keys[stage], values[stage], T::kKeys);
  }
  WaitForCopies();
  if (first_query >= tokens) return;
  if (tokens - first <= T::kKeys / 2) {
    softmax.template Add<T::kKeys / 32, true>(q, keys[stage], values[stage], tokens - first);
  } else {
    softmax.template Add<T::kKeys / 16, true>(q, keys[stage], values[stage], tokens - first);
  }

  const int lane = Lane();
#pragma unroll
  for (int r = 0; r < 2 * T::kRowTiles; ++r) {
    const int m = r / 2;
    const int i = r % 2 * 2;
    const int query = first_query + r * 8 + lane / 4;
    if (query >= tokens) continue;
    const int row = tile.sequence.first_row + query;
    const float scale = __fdividef(1, softmax.sum[m][i]);
    auto* pairs = reinterpret_cast<__half2*>(&mixed[row * width + head * T::kHead]);
#pragma unroll
    for (int chunk = 0; chunk < T::kChunks; ++chunk) {
      const float* pair = &softmax.out[m][chunk][i];
      pairs[chunk * 4 + lane % 4] = __floats2half2_rn(pair[0] * scale, pair[1] * scale);
    }
    if (log_sums && lane % 4 == 0) {
      log_sums[head * rows + row] = softmax.peak[r] + log2f(softmax.sum[m][i]);
    }
  }
}

}  // namespace

void ComputeTurns(const Heads& heads, const float* frequencies, int positions,
                  cudaStream_t stream) {
  const int pairs = heads.shape.size / 2;
  LaunchThreads(ComputeTurnsKernel, positions * pairs, stream, frequencies, positions, pairs,
                heads.turns);
}

void NormProjection(const Heads& heads, int part, const Norm& norm, cudaStream_t stream) {
  LaunchWarps(NormProjectionKernel, heads.rows, stream, heads, part, norm);
}

void RotateKeys(const Heads& heads, const TokenRow* tokens, cudaStream_t stream) {
  const int vectors = heads.shape.width() / 8;
  WithTiling(heads.shape.size, [&](auto tiling) {
    LaunchThreads(RotateKeysKernel<decltype(tiling)>, heads.rows * vectors, stream, tokens,
                  As<float4>(heads.turns), heads.rows, vectors, As<Half8>(heads.projected));
  });
}

void Attend(const Heads& heads, List<const Tile> tiles, __half* mixed, cudaStream_t stream) {
  WithTiling(heads.shape.size, [&](auto tiling) {
    Launch(AttendKernel<decltype(tiling)>, tiles.size * heads.shape.count, kAttentionThreads,
           stream, tiles.data, heads.projected, heads.turns, QueryScale(heads.shape),
           heads.shape.count, heads.rows, mixed, heads.log_sums);
  });
}

}  // namespace plume::cuda

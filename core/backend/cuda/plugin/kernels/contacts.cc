#include "core/backend/cuda/plugin/kernels/contacts.h"

#include "core/backend/cuda/plugin/kernels/scores.h"

namespace plume::cuda {
namespace {

constexpr float kFixedOne = 4294967296.0F;

__device__ void AddFixed(Fixed& sum, float value) {
  atomicAdd(&sum, __float2ull_rz(value * kFixedOne));
}

// Eight lanes hold parts of the same keys' sums. In each round a lane hands over half of its keys,
// and ends with kCount / 8 whole sums at the front.
template <int kCount>
__device__ void SumOverQueries(float (&per_key)[kCount]) {
#pragma unroll
  for (int round = 0; round < 3; ++round) {
    const int partner = 16 >> round;
    const int half = kCount / 2 >> round;
    const bool upper = (Lane() & partner) != 0;
#pragma unroll
    for (int k = 0; k < kCount / 2; ++k) {  // A bound of `half` puts per_key in local memory.
      if (k >= half) continue;
      const float low = per_key[k];
      const float high = per_key[k + half];
      per_key[k] = (upper ? high : low) + __shfl_xor_sync(kAllLanes, upper ? low : high, partner);
    }
  }
}

// Grid: (tiles, steps of keys).
template <typename T>
__global__ void __launch_bounds__(kAttentionThreads, 1)
    AddMapsKernel(MapSums sums, Heads heads, float query_scale, List<const WeightedHead> added,
                  int first_added) {
  constexpr int kKeys = T::kKeys;
  alignas(16) __shared__ __half keys[2][kKeys * T::kStride];
  const Tile tile = sums.tiles.data[blockIdx.x];
  const int tokens = tile.sequence.tokens;
  const int first_key = blockIdx.y * kKeys;
  if (first_key >= tokens) return;
  const MappedSequence& mapped = sums.sequences.data[tile.index];
  const int lane = Lane();
  const int width = heads.shape.width();
  const int stride = 3 * width;
  const int first_query = T::FirstQueryOfWarp(tile);
  const int my_key = first_key + lane % 4 * 2;
  const __half* source = &heads.projected[tile.sequence.first_row * stride];
  const auto start_copy = [&](int h) {
    StartCopy<T>(keys[h % 2], &source[width + added.data[h].head * T::kHead], stride, first_key,
                 tokens);
  };
  const auto is_residue = [&](int position) { return position > 0 && position < tokens - 1; };

  typename T::Scores total = {};
  start_copy(0);
  for (int h = 0; h < added.size; ++h) {
    const WeightedHead head = added.data[h];
    typename T::Queries q;
    LoadQueries<T>(q, &source[head.head * T::kHead], stride, heads.turns, query_scale, first_query,
                   tokens);
    WaitForCopies();
    if (h + 1 < added.size) start_copy(h + 1);
    if (first_query >= tokens) continue;
    typename T::Scores s = {};
    Score<T, kKeys / 16>(s, q, keys[h % 2]);

    const float* log_sums = &heads.log_sums[head.head * heads.rows + tile.sequence.first_row];
    Fixed* row_sums =
        &sums.row_sums.data[(first_added + h) * sums.row_sums.columns + mapped.first_token];
    float per_key[kKeys / 4] = {};
#pragma unroll
    for (int r = 0; r < 2 * T::kRowTiles; ++r) {
      const int query = first_query + r * 8 + lane / 4;
      const float log_sum = is_residue(query) ? log_sums[query] : INFINITY;
      float per_query = 0;
#pragma unroll
      for (int k = 0; k < kKeys / 4; ++k) {
        const int n = k / 2;
        const int i = r % 2 * 2 + k % 2;
        const float p = is_residue(my_key + n * 8 + k % 2) ? Exp2(s[r / 2][n][i] - log_sum) : 0;
        total[r / 2][n][i] += head.weight * p;
        per_query += p;
        per_key[k] += p;
      }
      per_query += __shfl_xor_sync(kAllLanes, per_query, 1);
      per_query += __shfl_xor_sync(kAllLanes, per_query, 2);
      if (lane % 4 == 0 && is_residue(query)) AddFixed(row_sums[query], per_query);
    }
    SumOverQueries(per_key);
#pragma unroll
    for (int k = 0; k < kKeys / 32; ++k) {
      const int mine = lane / 4 * (kKeys / 32) + k;
      const int key = my_key + mine / 2 * 8 + mine % 2;
      if (is_residue(key)) AddFixed(row_sums[key], per_key[k]);
    }
  }

#pragma unroll
  for (int r = 0; r < 2 * T::kRowTiles; ++r) {
    const int query = first_query + r * 8 + lane / 4;
    if (query >= tokens) continue;
    float* const row = &sums.maps[mapped.first_value + query * MapStride(tokens) + my_key];
#pragma unroll
    for (int n = 0; n < kKeys / 8; ++n) {
      if (first_key + n * 8 >= tokens) continue;
      const float* pair = &total[r / 2][n][r % 2 * 2];
      float2& sum = *reinterpret_cast<float2*>(&row[n * 8]);
      sum = {sum.x + pair[0], sum.y + pair[1]};
    }
  }
}

// u = r sqrt(|w| / Z), so that the correction is +-u_i u_j. Grid: (sequences, heads), of one warp.
__global__ void FactorsKernel(MapSums sums, const WeightedHead* added) {
  const MappedSequence mapped = sums.sequences.data[blockIdx.x];
  const int start = blockIdx.y * sums.row_sums.columns + mapped.first_token;
  const int end = start + mapped.sequence.tokens;
  float total = 0;
  for (int i = start + Lane(); i < end; i += 32) total += sums.row_sums.data[i] / kFixedOne;
  total = WarpSum(total);
  // Z is 0 if all of the head's attention went to <cls> and <eos>.
  const float scale = total > 0 ? sqrtf(fabsf(added[blockIdx.y].weight) / total) : 0;
  for (int i = start + Lane(); i < end; i += 32) {
    sums.factors[i] = sums.row_sums.data[i] / kFixedOne * scale;
  }
}

// The sum of w S, between residues i and j.
__device__ float Symmetric(const MapSums& sums, const MappedSequence& mapped, int i, int j) {
  const int stride = MapStride(mapped.sequence.tokens);
  const float* map = &sums.maps[mapped.first_value + stride + 1];
  return map[i * stride + j] + map[j * stride + i];
}

// Grid: (sequences, 64 columns, 64 rows). Block: (16, 16), with 4 x 4 pairs for each thread.
__global__ void ProbabilitiesKernel(MapSums sums, const WeightedHead* added, float bias) {
  const MappedSequence mapped = sums.sequences.data[blockIdx.x];
  const int residues = mapped.sequence.tokens - 2;
  const int first_i = blockIdx.z * 64 + threadIdx.y;
  const int first_j = blockIdx.y * 64 + threadIdx.x;
  if (first_i >= residues || first_j >= residues) return;
  float correction[16] = {};
  for (int h = 0; h < sums.row_sums.rows; ++h) {
    const float* u = &sums.factors[h * sums.row_sums.columns + mapped.first_token + 1];
    const float sign = copysignf(1, added[h].weight);
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      const int i = min(first_i + k / 4 * 16, residues - 1);
      const int j = min(first_j + k % 4 * 16, residues - 1);
      correction[k] = fmaf(sign * u[i], u[j], correction[k]);
    }
  }
#pragma unroll
  for (int k = 0; k < 16; ++k) {
    const int i = first_i + k / 4 * 16;
    const int j = first_j + k % 4 * 16;
    if (i >= residues || j >= residues) continue;
    const float logit = bias + Symmetric(sums, mapped, i, j) - correction[k];
    mapped.result[i * residues + j] = 1 / (1 + expf(-logit));
  }
}

// A block for each sequence.
__global__ void FeaturesKernel(MapSums sums, int row) {
  const MappedSequence mapped = sums.sequences.data[blockIdx.x];
  const float* u = &sums.factors[mapped.first_token + 1];
  for (int n = threadIdx.x; n < mapped.pairs.size; n += kThreads) {
    const ResiduePair pair = mapped.pairs.data[n];
    mapped.result[row * mapped.pairs.size + n] =
        Symmetric(sums, mapped, pair.i, pair.j) - u[pair.i] * u[pair.j];
  }
}

void ComputeFactors(const MapSums& sums, const WeightedHead* added, cudaStream_t stream) {
  Launch(FactorsKernel, dim3(sums.sequences.size, sums.row_sums.rows), 32, stream, sums, added);
}

}  // namespace

void Clear(const MapSums& sums, cudaStream_t stream) {
  if (sums.sequences.size == 0) return;
  const size_t row_bytes = sizeof(Fixed) * sums.row_sums.rows * sums.row_sums.columns;
  Check(cudaMemsetAsync(sums.maps, 0, sizeof(float) * sums.values, stream), "clearing maps");
  Check(cudaMemsetAsync(sums.row_sums.data, 0, row_bytes, stream), "clearing row sums");
}

void AddMaps(const MapSums& sums, const Heads& heads, List<const WeightedHead> added, int first,
             cudaStream_t stream) {
  if (added.size == 0) return;
  WithTiling(heads.shape.size, [&](auto tiling) {
    using T = decltype(tiling);
    Launch(AddMapsKernel<T>, dim3(sums.tiles.size, DivideUp(sums.longest, T::kKeys)),
           kAttentionThreads, stream, sums, heads, QueryScale(heads.shape), added, first);
  });
}

void WriteProbabilities(const MapSums& sums, const WeightedHead* added, float bias,
                        cudaStream_t stream) {
  ComputeFactors(sums, added, stream);
  const int side = DivideUp(sums.longest - 2, 64);
  Launch(ProbabilitiesKernel, dim3(sums.sequences.size, side, side), dim3(16, 16), stream, sums,
         added, bias);
}

void WriteFeatures(const MapSums& sums, const WeightedHead* added, int row, cudaStream_t stream) {
  ComputeFactors(sums, added, stream);
  Launch(FeaturesKernel, sums.sequences.size, kThreads, stream, sums, row);
}

}  // namespace plume::cuda

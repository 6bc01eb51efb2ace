// Each lane holds one query and each row one key. Softmax then needs no sums across lanes, keys and
// values need no packing, and every head width fills the vectors.

#include "core/backend/cpu/kernels/attention.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/aligned_buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "core/backend/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plume::HWY_NAMESPACE {
namespace {

static_assert(kQueryBlock % kPanelWidth == 0);

// One value for each query of a panel.
struct PerQuery {
  Vector left;
  Vector right;
};

HWY_INLINE PerQuery LoadRow(const float* row) {
  return {hn::Load(kFloats, row), hn::Load(kFloats, row + kLanes)};
}

HWY_INLINE void StoreRow(Vector left, Vector right, float* row) {
  hn::Store(left, kFloats, row);
  hn::Store(right, kFloats, row + kLanes);
}

// to(column, row) = from(row, column)
void Transpose(const ConstMatrixView from, const MatrixView to) {
  constexpr hn::Full128<float> kQuads;
  const size_t rows = from.rows / 4 * 4;
  const size_t columns = from.columns / 4 * 4;
  for (size_t row = 0; row < rows; row += 4) {
    for (size_t column = 0; column < columns; column += 4) {
      const auto load = [&](size_t i)
                            HWY_ATTR { return hn::LoadU(kQuads, from.Row(row + i) + column); };
      const auto store = [&](size_t i, auto a, auto b) HWY_ATTR {
        hn::StoreU(hn::InterleaveLower(kQuads, a, b), kQuads, to.Row(column + i) + row);
        hn::StoreU(hn::InterleaveUpper(kQuads, a, b), kQuads, to.Row(column + i + 1) + row);
      };
      const auto a = load(0), b = load(1), c = load(2), d = load(3);
      store(0, hn::InterleaveLower(kQuads, a, c), hn::InterleaveLower(kQuads, b, d));
      store(2, hn::InterleaveUpper(kQuads, a, c), hn::InterleaveUpper(kQuads, b, d));
    }
  }
  for (size_t row = 0; row < from.rows; ++row) {
    for (size_t column = row < rows ? columns : 0; column < from.columns; ++column) {
      to.Row(column)[row] = from.Row(row)[column];
    }
  }
}

void ScaleRows(float* panel, size_t rows, PerQuery scale) {
  for (float* row = panel; row != panel + rows * kPanelWidth; row += kPanelWidth) {
    const PerQuery values = LoadRow(row);
    StoreRow(hn::Mul(values.left, scale.left), hn::Mul(values.right, scale.right), row);
  }
}

// Also scales, so that softmax can use powers of 2. Spare lanes get a query of zeros.
void TransposeQueries(ConstMatrixView queries, float* panel) {
  const size_t width = queries.columns;
  if (queries.rows < kPanelWidth) std::fill_n(panel, width * kPanelWidth, 0.0F);
  Transpose(queries, {panel, width, kPanelWidth});
  const Vector scale = Splat(static_cast<float>(std::numbers::log2e / std::sqrt(width)));
  ScaleRows(panel, width, {scale, scale});
}

// Also writes each query's highest score.
HWY_NOINLINE void Score(const ConstMatrixView keys, const float* queries, float* scores,
                        float* tops) {
  StoreRow(Splat(-INFINITY), Splat(-INFINITY), tops);
  ForEachTile(keys.rows, [&](size_t key, auto height) HWY_ATTR __attribute__((always_inline)) {
    constexpr size_t kRows = decltype(height)::value;
    float* tile = scores + key * kPanelWidth;
    MultiplyTile<kRows>(keys.Row(key), keys.stride, 1, queries, keys.columns,
                        [&](size_t row, Vector left, Vector right)
                            HWY_ATTR { StoreRow(left, right, tile + row * kPanelWidth); });
    PerQuery top = LoadRow(tops);
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row) {
      const PerQuery score = LoadRow(tile + row * kPanelWidth);
      top = {hn::Max(top.left, score.left), hn::Max(top.right, score.right)};
    }
    StoreRow(top.left, top.right, tops);
  });
}

// Turns scores into softmax numerators, and the highest scores into the denominators' reciprocals.
HWY_NOINLINE void Exponentiate(float* scores, size_t keys, float* normalizers) {
  const float* end = scores + keys * kPanelWidth;
  const PerQuery top = LoadRow(normalizers);
  PerQuery total = {hn::Zero(kFloats), hn::Zero(kFloats)};
  for (float* row = scores; row != end; row += kPanelWidth) {
    const PerQuery score = LoadRow(row);
    const Vector left = Exp2(hn::Sub(score.left, top.left));
    const Vector right = Exp2(hn::Sub(score.right, top.right));
    StoreRow(left, right, row);
    total = {hn::Add(total.left, left), hn::Add(total.right, right)};
  }
  StoreRow(hn::Div(Splat(1), total.left), hn::Div(Splat(1), total.right), normalizers);
}

// mixed[channel][query] = sum over keys of numerator * value.
HWY_NOINLINE void Mix(ConstMatrixView values, const float* numerators, float* mixed) {
  // So many keys at a time that their values stay in the L1 cache for all channels.
  constexpr size_t kKeysPerPass = 64;
  std::fill_n(mixed, values.columns * kPanelWidth, 0.0F);
  for (size_t key = 0; key < values.rows; key += kKeysPerPass) {
    const size_t keys = std::min(kKeysPerPass, values.rows - key);
    ForEachTile(values.columns, [&](size_t channel, auto height) HWY_ATTR {
      MultiplyTile<height()>(
          values.Row(key) + channel, 1, values.stride, numerators + key * kPanelWidth, keys,
          [&](size_t row, Vector left, Vector right) HWY_ATTR {
            float* to = mixed + (channel + row) * kPanelWidth;
            const PerQuery so_far = LoadRow(to);
            StoreRow(hn::Add(so_far.left, left), hn::Add(so_far.right, right), to);
          });
    });
  }
}

void AddToSums(const float* numerators, const float* normalizers, size_t first_query, size_t tokens,
               const MapSums& sums) {
  HWY_ALIGN float residues_only[kPanelWidth];
  for (size_t lane = 0; lane < kPanelWidth; ++lane) {
    const size_t query = first_query + lane;
    residues_only[lane] = query > 0 && query + 1 < tokens ? normalizers[lane] : 0;
  }
  const PerQuery scale = LoadRow(residues_only);
  const Vector weight = Splat(sums.weight);
  const size_t offset = first_query % kQueryBlock;
  PerQuery total = {hn::Zero(kFloats), hn::Zero(kFloats)};
  for (size_t key = 1; key + 1 < tokens; ++key) {
    const PerQuery numerator = LoadRow(numerators + key * kPanelWidth);
    const Vector left = hn::Mul(numerator.left, scale.left);
    const Vector right = hn::Mul(numerator.right, scale.right);
    float* map = sums.weighted_map + key * kQueryBlock + offset;
    hn::StoreU(hn::MulAdd(weight, left, hn::LoadU(kFloats, map)), kFloats, map);
    hn::StoreU(hn::MulAdd(weight, right, hn::LoadU(kFloats, map + kLanes)), kFloats, map + kLanes);
    sums.per_key[key] += hn::ReduceSum(kFloats, hn::Add(left, right));
    total = {hn::Add(total.left, left), hn::Add(total.right, right)};
  }
  hn::StoreU(total.left, kFloats, sums.per_query + offset);
  hn::StoreU(total.right, kFloats, sums.per_query + offset + kLanes);
}

void Attend(const AttentionHead& head, size_t first_query, MatrixView out, const MapSums* sums) {
  const size_t tokens = head.keys.rows;
  const size_t width = head.keys.columns;
  thread_local AlignedBuffer<float> scratch;
  float* normalizers = scratch.Reserve((1 + 2 * width + tokens) * kPanelWidth);
  float* queries = normalizers + kPanelWidth;
  float* mixed = queries + width * kPanelWidth;
  float* scores = mixed + width * kPanelWidth;

  for (size_t first = 0; first < head.queries.rows; first += kPanelWidth) {
    const size_t count = std::min(kPanelWidth, head.queries.rows - first);
    TransposeQueries(head.queries.Rows(first, count), queries);
    for (size_t query = first; query < first + count; ++query) {
      for (size_t i = 0; i < width; i += kFloatsPerLine) hwy::Prefetch(out.Row(query) + i);
    }
    Score(head.keys, queries, scores, normalizers);
    Exponentiate(scores, tokens, normalizers);
    Mix(head.values, scores, mixed);
    ScaleRows(mixed, width, LoadRow(normalizers));
    Transpose({mixed, width, count, kPanelWidth}, out.Rows(first, count));
    if (sums != nullptr) AddToSums(scores, normalizers, first_query + first, tokens, *sums);
  }
}

}  // namespace
}  // namespace plume::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plume {

HWY_EXPORT(Attend);

void AttendBlock(const AttentionHead& head, size_t first_query, MatrixView out,
                 const MapSums* sums) {
  HWY_DYNAMIC_DISPATCH(Attend)(head, first_query, out, sums);
}

}  // namespace plume
#endif

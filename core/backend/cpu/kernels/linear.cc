#include "core/backend/cpu/kernels/linear.h"

#include <algorithm>
#include <atomic>

#include "absl/log/check.h"
#include "core/backend/cpu/kernels/matmul_int8.h"
#include "core/backend/cpu/kernels/outliers.h"

namespace plume {
namespace {

struct Block {
  size_t row, rows, column, columns;

  MatrixView Of(MatrixView out) const { return out.Rows(row, rows).Columns(column, columns); }
};

// Tall blocks repay fetching and widening their weights, and a multiple of the number of threads
// keeps them all busy to the end. Going row by row gives a thread the same rows in every layer.
void ForEachBlock(MatrixView out, size_t most_columns, ThreadPool& pool,
                  absl::FunctionRef<void(const Block&)> task) {
  constexpr size_t kTallestTile = 12;
  constexpr size_t kFewestRows = 96;
  constexpr size_t kMostRows = 1200;
  const size_t threads = pool.size();
  const size_t groups = DivideUp(out.columns, kWeightGroup);
  size_t column_blocks = DivideUp(groups, most_columns / kWeightGroup);
  size_t row_blocks =
      std::max(DivideUp(out.rows, kMostRows),
               std::min(DivideUp(4 * threads, column_blocks), out.rows / kFewestRows));
  if (row_blocks * column_blocks % threads != 0) {
    if (out.rows >= RoundUp(row_blocks, threads) * kFewestRows) {
      row_blocks = RoundUp(row_blocks, threads);
    } else {
      column_blocks = std::min(groups, RoundUp(column_blocks, threads));
    }
  }
  pool.ParallelFor(row_blocks * column_blocks, [&](size_t block) {
    const auto row = [&](size_t i) {
      return std::min(out.rows, RoundUp(out.rows * i / row_blocks, kTallestTile));
    };
    const auto column = [&](size_t j) {
      return std::min(out.columns, groups * j / column_blocks * kWeightGroup);
    };
    const size_t i = block / column_blocks;
    const size_t j = block % column_blocks;
    task({row(i), row(i + 1) - row(i), column(j), column(j + 1) - column(j)});
  });
}

}  // namespace

Linear::Linear(std::span<const ConstMatrixView> parts, std::span<const float> bias,
               ThreadPool& pool, Precision precision)
    : inputs_(parts.front().columns), outputs_(bias.size()), bias_(bias.begin(), bias.end()) {
  std::vector<const float*> rows;
  for (const ConstMatrixView& part : parts) {
    CHECK_EQ(part.columns, inputs_);
    for (size_t row = 0; row < part.rows; ++row) rows.push_back(part.Row(row));
  }
  CHECK_EQ(rows.size(), outputs_);
  const std::vector<float> zeros(inputs_);
  rows.resize(RoundUp(outputs_, kWeightGroup), zeros.data());
  bias_.resize(rows.size());
  if (precision == Precision::kInt8 && inputs_ <= kMaxInt8Inputs) {
    // Of query, key and value, it is rounding in the value that reaches the result.
    gains_.resize(inputs_);
    BalanceChannels(parts.back(), gains_);
    PackBytes(rows, pool);
  } else {
    PackFloats(rows, pool);
  }
}

void Linear::PackFloats(const std::vector<const float*>& rows, ThreadPool& pool) {
  std::atomic<bool> exact = true;
  uint16_t* halves = halves_.Reserve(rows.size() * inputs_);
  pool.ParallelRanges(rows.size(), kWeightGroup, [&](size_t first, size_t /*size*/) {
    if (exact && !PackGroup(&rows[first], inputs_, halves + first * inputs_)) exact = false;
  });
  if (exact) return;

  halves_ = {};
  float* floats = floats_.Reserve(rows.size() * inputs_);
  pool.ParallelRanges(rows.size(), kWeightGroup, [&](size_t first, size_t /*size*/) {
    PackGroup(&rows[first], inputs_, floats + first * inputs_);
  });
}

void Linear::PackBytes(const std::vector<const float*>& rows, ThreadPool& pool) {
  const size_t depth = RoundUp(inputs_, kMixed);
  std::vector<float> inverse_gains(inputs_);
  for (size_t i = 0; i < inputs_; ++i) inverse_gains[i] = 1 / (gains_[i] * kMixed);
  int8_t* bytes = bytes_.Reserve(rows.size() * depth);
  scales_.resize(rows.size());
  sums_.resize(rows.size());
  pool.ParallelRanges(rows.size(), kInt8Group, [&](size_t first, size_t count) {
    std::vector<float> mixed(depth);
    for (size_t i = 0; i < count; ++i) {
      MixChannels(rows[first + i], inverse_gains, mixed.data());
      const auto [scale, sum] =
          QuantiseWeights(mixed.data(), depth, bytes + first * depth + i * kQuad);
      scales_[first + i] = scale;
      sums_[first + i] = sum;
    }
  });
}

void Linear::Run(const LayerNorm* norm, ConstMatrixView x, Epilogue epilogue, MatrixView out,
                 ThreadPool& pool) const {
  CHECK(x.columns == inputs_ && out.columns == outputs_ && x.rows == out.rows);
  if (x.rows == 0) return;
  if (bytes_.data() != nullptr) {
    RunInBytes(norm, x, epilogue, out, pool);
  } else {
    RunInFloats(norm, x, epilogue, out, pool);
  }
}

void Linear::RunInFloats(const LayerNorm* norm, ConstMatrixView x, Epilogue epilogue,
                         MatrixView out, ThreadPool& pool) const {
  if (norm != nullptr) {
    thread_local AlignedBuffer<float> scratch;
    const MatrixView y = scratch.ReserveMatrix(x.rows, x.columns);
    norm->Apply(x, y, pool);
    x = y;
  }
  ForEachBlock(out, kMaxBlockColumns, pool, [&](const Block& block) {
    const PackedWeights weights = {
        .halves = is_float16() ? halves_.data() + block.column * inputs_ : nullptr,
        .floats = is_float16() ? nullptr : floats_.data() + block.column * inputs_,
        .bias = &bias_[block.column],
    };
    MultiplyBlock(x.Rows(block.row, block.rows), weights, epilogue, block.Of(out));
  });
}

void Linear::RunInBytes(const LayerNorm* norm, ConstMatrixView x, Epilogue epilogue, MatrixView out,
                        ThreadPool& pool) const {
  const size_t depth = RoundUp(inputs_, kMixed);
  thread_local AlignedBuffer<uint8_t> bytes;
  thread_local AlignedBuffer<RowScale> scales;
  const QuantisedRows quantised = {bytes.ReserveMatrix(x.rows, depth), scales.Reserve(x.rows)};
  constexpr size_t kRowsPerTask = 16;
  pool.ParallelRanges(x.rows, kRowsPerTask, [&](size_t first, size_t rows) {
    thread_local AlignedBuffer<float> scratch;
    const MatrixView both = scratch.ReserveMatrix(2, depth);
    const MatrixView normalised = both.Rows(0, 1).Columns(0, inputs_);
    float* mixed = both.Row(1);
    for (size_t row = first; row < first + rows; ++row) {
      if (norm != nullptr) norm->Apply(x.Rows(row, 1), normalised);
      MixChannels(norm != nullptr ? normalised.data : x.Row(row), gains_, mixed);
      quantised.scales[row] = QuantiseRow(mixed, depth, quantised.bytes.Row(row));
    }
  });

  // A block's weights stay in the L2 cache while its rows pass by.
  constexpr size_t kBlockBytes = size_t{200} << 10;
  ForEachBlock(out, std::max(kBlockBytes / depth, 2 * kWeightGroup), pool, [&](const Block& block) {
    const size_t column = block.column;
    MultiplyBlock(
        quantised.Rows(block.row, block.rows),
        {bytes_.data() + column * depth, &scales_[column], &sums_[column], &bias_[column]},
        epilogue, block.Of(out));
  });
}

}  // namespace plume

#include "core/kernels/linear.h"

#include <algorithm>
#include <atomic>

#include "absl/log/check.h"

namespace plume {

Linear::Linear(std::span<const ConstMatrixView> parts, std::span<const float> bias,
               ThreadPool& pool)
    : inputs_(parts.front().columns), outputs_(bias.size()), bias_(bias.begin(), bias.end()) {
  std::vector<const float*> rows;
  for (const ConstMatrixView& part : parts) {
    CHECK_EQ(part.columns, inputs_);
    for (size_t row = 0; row < part.rows; ++row) rows.push_back(part.Row(row));
  }
  CHECK_EQ(rows.size(), outputs_);
  const size_t padded_outputs = RoundUp(outputs_, kWeightGroup);
  const std::vector<float> zeros(inputs_);
  rows.resize(padded_outputs, zeros.data());
  bias_.resize(padded_outputs);

  std::atomic<bool> exact = true;
  uint16_t* halves = halves_.Reserve(padded_outputs * inputs_);
  pool.ParallelRanges(padded_outputs, kWeightGroup, [&](size_t first, size_t /*size*/) {
    if (exact && !PackGroup(&rows[first], inputs_, halves + first * inputs_)) exact = false;
  });
  if (exact) return;

  halves_ = {};
  float* floats = floats_.Reserve(padded_outputs * inputs_);
  pool.ParallelRanges(padded_outputs, kWeightGroup, [&](size_t first, size_t /*size*/) {
    PackGroup(&rows[first], inputs_, floats + first * inputs_);
  });
}

void Linear::Apply(ConstMatrixView x, Epilogue epilogue, MatrixView out, ThreadPool& pool) const {
  CHECK(x.columns == inputs_ && out.columns == outputs_ && x.rows == out.rows);
  if (x.rows == 0) return;

  // Tall blocks repay the widening of their weights; enough blocks keep every thread busy.
  constexpr size_t kFewestRows = 96;
  constexpr size_t kMostRows = 600;
  const size_t groups = DivideUp(outputs_, kWeightGroup);
  const size_t column_blocks = std::max(DivideUp(groups, kMaxBlockColumns / kWeightGroup),
                                        x.rows < kMostRows ? std::min(groups, pool.size()) : 1);
  const size_t wanted_row_blocks = DivideUp(4 * pool.size(), column_blocks);
  size_t row_blocks = std::max(DivideUp(x.rows, kMostRows),
                               std::min(wanted_row_blocks, DivideUp(x.rows, kFewestRows)));
  const size_t block_rows = RoundUp(DivideUp(x.rows, row_blocks), 6);
  row_blocks = DivideUp(x.rows, block_rows);

  pool.ParallelFor(row_blocks * column_blocks, [&](size_t block) {
    const size_t row = block / column_blocks * block_rows;
    const size_t rows = std::min(block_rows, x.rows - row);
    const size_t index = block % column_blocks;
    const size_t column = groups * index / column_blocks * kWeightGroup;
    const size_t end = std::min(outputs_, groups * (index + 1) / column_blocks * kWeightGroup);
    const PackedWeights weights = {
        .halves = is_float16() ? halves_.data() + column * inputs_ : nullptr,
        .floats = is_float16() ? nullptr : floats_.data() + column * inputs_,
        .bias = &bias_[column],
    };
    MultiplyBlock(x.Rows(row, rows), weights, epilogue,
                  out.Rows(row, rows).Columns(column, end - column));
  });
}

}  // namespace plume

#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/base/aligned_buffer.h"
#include "core/base/thread_pool.h"
#include "core/contacts/contact_accumulator.h"
#include "core/kernels/rotary.h"

namespace plume {

// One sequence of a packed batch.
struct PackedSequence {
  size_t first_row;
  size_t tokens;
  std::optional<ContactAccumulator> contacts;
};

// Multi-head rotary attention within each sequence of a packed batch.
class SelfAttention {
 public:
  SelfAttention(size_t heads, std::span<const float> rotary_frequencies, ThreadPool& pool);

  // `projected` is [rows, 3 * width], with queries, keys and values side by side, and `out` is
  // [rows, width]. Heads whose contact weight is not 0 also feed the sequences' accumulators.
  void Apply(ConstMatrixView projected, std::span<PackedSequence> sequences,
             std::span<const float> contact_weights, MatrixView out);

 private:
  static constexpr size_t kAllWeightedHeads = -1;

  struct Task {
    PackedSequence* sequence;
    size_t head;
    size_t block;
  };

  // Queries (0), keys (1) or values (2) of one head of one sequence, in `split_`.
  MatrixView Part(const PackedSequence& sequence, size_t head, size_t part) const;

  void SplitHeads(ConstMatrixView projected, std::span<PackedSequence> sequences);
  void Plan(std::span<PackedSequence> sequences, std::span<const float> contact_weights);
  void Run(const Task& task, MatrixView out) const;

  size_t heads_;
  size_t head_width_;
  Rotary rotary_;
  ThreadPool& pool_;
  AlignedBuffer<float> split_;
  std::vector<size_t> weighted_heads_;
  std::vector<Task> tasks_;
};

}  // namespace plume

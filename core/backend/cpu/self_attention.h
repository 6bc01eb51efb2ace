#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/backend/cpu/contact_accumulator.h"
#include "core/backend/cpu/kernels/rotary.h"
#include "core/backend/pairs.h"
#include "core/base/aligned_buffer.h"
#include "core/base/thread_pool.h"

namespace plume {

// One sequence of a packed batch.
struct PackedSequence {
  size_t first_row;
  size_t tokens;
  // At most one of these three is in use.
  std::optional<ContactAccumulator> contacts;
  std::span<const ResiduePair> feature_pairs;
  std::optional<size_t> only_query;  // The one token whose output is needed.

  MatrixView features;  // [heads, feature pairs], for the current layer
};

// Multi-head attention within each sequence of a packed batch.
class SelfAttention {
 public:
  // With no frequencies nothing is rotated.
  SelfAttention(size_t heads, size_t head_width, std::span<const float> rotary_frequencies,
                ThreadPool& pool);

  // `projected` is [rows, 3 * width], with queries, keys and values side by side, and `out` is
  // [rows, width]. Heads whose contact weight is not 0 also feed the sequences' accumulators.
  void Apply(ConstMatrixView projected, std::span<PackedSequence> sequences,
             std::span<const float> contact_weights, MatrixView out);

 private:
  static constexpr size_t kAll = -1;

  // All weighted heads of one block, or all blocks of one head, or one block of one head.
  struct Task {
    PackedSequence* sequence;
    size_t head;
    size_t block;
  };

  enum Part : uint8_t { kQueries, kKeys, kValues };

  // One head of one sequence, in `split_`.
  MatrixView Of(const PackedSequence& sequence, size_t head, Part part) const;

  void Plan(std::span<PackedSequence> sequences, std::span<const float> contact_weights);
  void Run(const Task& task, MatrixView out) const;

  size_t heads_;
  size_t head_width_;
  Rotary rotary_;
  ThreadPool& pool_;
  AlignedBuffer<float> split_;
  std::vector<size_t> weighted_heads_;
  std::vector<float> weights_;
  std::vector<Task> tasks_;
};

}  // namespace plume

#include "core/backend/cpu/self_attention.h"

#include <algorithm>

#include "core/backend/cpu/kernels/attention.h"

namespace plume {

SelfAttention::SelfAttention(size_t heads, size_t head_width,
                             std::span<const float> rotary_frequencies, ThreadPool& pool)
    : heads_(heads), head_width_(head_width), rotary_(rotary_frequencies), pool_(pool) {}

void SelfAttention::Apply(ConstMatrixView projected, std::span<PackedSequence> sequences,
                          std::span<const float> contact_weights, MatrixView out) {
  // Each head gets memory of its own, so that attention reads it in order.
  split_.Reserve(3 * out.rows * out.columns);
  for (const PackedSequence& sequence : sequences) rotary_.Reserve(sequence.tokens);
  constexpr size_t kRowsPerTask = 32;
  pool_.ParallelRanges(out.rows, kRowsPerTask, [&](size_t row, size_t count) {
    auto sequence = std::ranges::upper_bound(sequences, row, {}, &PackedSequence::first_row) - 1;
    for (const size_t end = row + count; row < end; row += count, ++sequence) {
      const size_t first = row - sequence->first_row;
      count = std::min(end - row, sequence->tokens - first);
      for (size_t head = 0; head < heads_; ++head) {
        const auto source = [&](Part part) {
          return projected.Rows(row, count)
              .Columns((part * heads_ + head) * head_width_, head_width_);
        };
        const auto target = [&](Part part) { return Of(*sequence, head, part).Rows(first, count); };
        rotary_.Apply(source(kQueries), first, target(kQueries));
        rotary_.Apply(source(kKeys), first, target(kKeys));
        CopyRows(source(kValues), target(kValues));
      }
    }
  });

  Plan(sequences, contact_weights);
  pool_.ParallelFor(tasks_.size(), [&](size_t task) { Run(tasks_[task], out); });
  for (PackedSequence& sequence : sequences) {
    if (sequence.contacts) sequence.contacts->EndLayer();
  }
}

MatrixView SelfAttention::Of(const PackedSequence& sequence, size_t head, Part part) const {
  const size_t rows_before = 3 * heads_ * sequence.first_row + (3 * head + part) * sequence.tokens;
  return {split_.data() + rows_before * head_width_, sequence.tokens, head_width_};
}

void SelfAttention::Plan(std::span<PackedSequence> sequences,
                         std::span<const float> contact_weights) {
  weighted_heads_.clear();
  weights_.clear();
  for (size_t head = 0; head < contact_weights.size(); ++head) {
    if (contact_weights[head] == 0) continue;
    weighted_heads_.push_back(head);
    weights_.push_back(contact_weights[head]);
  }

  tasks_.clear();
  const auto add_blocks = [&](PackedSequence& sequence, size_t head) {
    const size_t queries = sequence.only_query ? 1 : sequence.tokens;
    for (size_t block = 0; block * kQueryBlock < queries; ++block)
      tasks_.push_back({&sequence, head, block});
  };
  for (PackedSequence& sequence : sequences) {
    // The long tasks go first, so that the short ones even out the threads.
    if (sequence.contacts) {
      sequence.contacts->BeginLayer(weights_);
      add_blocks(sequence, kAll);
    }
    for (size_t head = 0; head < heads_; ++head) {
      if (!sequence.feature_pairs.empty()) {
        tasks_.push_back({&sequence, head, kAll});
      } else if (!sequence.contacts || contact_weights[head] == 0) {
        add_blocks(sequence, head);
      }
    }
  }
}

void SelfAttention::Run(const Task& task, MatrixView out) const {
  PackedSequence& sequence = *task.sequence;
  const auto attend = [&](size_t head, size_t block, const MapSums* sums) {
    const size_t first = sequence.only_query.value_or(block * kQueryBlock);
    const size_t count = sequence.only_query ? 1 : std::min(kQueryBlock, sequence.tokens - first);
    AttendBlock(
        {Of(sequence, head, kQueries).Rows(first, count), Of(sequence, head, kKeys),
         Of(sequence, head, kValues)},
        first, out.Rows(sequence.first_row + first, count).Columns(head * head_width_, head_width_),
        sums);
  };
  if (task.block == kAll) {
    ContactAccumulator one_head(sequence.tokens);
    one_head.BeginLayer({1});
    for (size_t block = 0; block * kQueryBlock < sequence.tokens; ++block) {
      const MapSums sums = one_head.SumsFor(0, block);
      attend(task.head, block, &sums);
    }
    one_head.EndLayer();
    std::ranges::transform(sequence.feature_pairs, sequence.features.Row(task.head),
                           [&](ResiduePair pair) { return one_head.Logit(pair); });
  } else if (task.head == kAll && sequence.contacts) {
    for (size_t i = 0; i < weighted_heads_.size(); ++i) {
      const MapSums sums = sequence.contacts->SumsFor(i, task.block);
      attend(weighted_heads_[i], task.block, &sums);
    }
  } else {
    attend(task.head, task.block, nullptr);
  }
}

}  // namespace plume

#include "core/encoder/self_attention.h"

#include <algorithm>

#include "absl/log/check.h"
#include "core/kernels/attention.h"

namespace plume {

SelfAttention::SelfAttention(size_t heads, std::span<const float> rotary_frequencies,
                             ThreadPool& pool)
    : heads_(heads),
      head_width_(2 * rotary_frequencies.size()),
      rotary_(rotary_frequencies),
      pool_(pool) {}

void SelfAttention::Apply(ConstMatrixView projected, std::span<PackedSequence> sequences,
                          std::span<const float> contact_weights, MatrixView out) {
  SplitHeads(projected, sequences);
  Plan(sequences, contact_weights);
  pool_.ParallelFor(tasks_.size(), [&](size_t task) { Run(tasks_[task], out); });
  for (PackedSequence& sequence : sequences) {
    if (sequence.contacts) sequence.contacts->EndLayer();
  }
}

MatrixView SelfAttention::Part(const PackedSequence& sequence, size_t head, size_t part) const {
  const size_t rows_before = 3 * heads_ * sequence.first_row + (3 * head + part) * sequence.tokens;
  return {split_.data() + rows_before * head_width_, sequence.tokens, head_width_};
}

// Each head's keys and values are read many times over, so they get memory of their own.
void SelfAttention::SplitHeads(ConstMatrixView projected, std::span<PackedSequence> sequences) {
  split_.Reserve(projected.rows * projected.columns);
  for (const PackedSequence& sequence : sequences) rotary_.Reserve(sequence.tokens);
  pool_.ParallelFor(sequences.size() * heads_, [&](size_t task) {
    const PackedSequence& sequence = sequences[task / heads_];
    const size_t head = task % heads_;
    const auto source = [&](size_t part) {
      return projected.Rows(sequence.first_row, sequence.tokens)
          .Columns((part * heads_ + head) * head_width_, head_width_);
    };
    rotary_.Apply(source(0), Part(sequence, head, 0));
    rotary_.Apply(source(1), Part(sequence, head, 1));
    const MatrixView values = Part(sequence, head, 2);
    for (size_t row = 0; row < values.rows; ++row) {
      std::copy_n(source(2).Row(row), head_width_, values.Row(row));
    }
  });
}

void SelfAttention::Plan(std::span<PackedSequence> sequences,
                         std::span<const float> contact_weights) {
  weighted_heads_.clear();
  std::vector<float> weights;
  for (size_t head = 0; head < contact_weights.size(); ++head) {
    if (contact_weights[head] == 0) continue;
    weighted_heads_.push_back(head);
    weights.push_back(contact_weights[head]);
  }

  tasks_.clear();
  const auto add_blocks = [&](PackedSequence& sequence, size_t head) {
    for (size_t block = 0; block * kQueryBlock < sequence.tokens; ++block) {
      tasks_.push_back({&sequence, head, block});
    }
  };
  // The long tasks go first, so that the short ones even out the threads.
  for (PackedSequence& sequence : sequences) {
    if (!sequence.contacts) continue;
    sequence.contacts->BeginLayer(weights);
    add_blocks(sequence, kAllWeightedHeads);
  }
  for (PackedSequence& sequence : sequences) {
    for (size_t head = 0; head < heads_; ++head) {
      if (!sequence.contacts || contact_weights[head] == 0) add_blocks(sequence, head);
    }
  }
}

void SelfAttention::Run(const Task& task, MatrixView out) const {
  PackedSequence& sequence = *task.sequence;
  const auto attend = [&](size_t head, const MapSums* sums) {
    AttendBlock(
        {Part(sequence, head, 0), Part(sequence, head, 1), Part(sequence, head, 2)}, task.block,
        out.Rows(sequence.first_row, sequence.tokens).Columns(head * head_width_, head_width_),
        sums);
  };
  if (task.head != kAllWeightedHeads) {
    attend(task.head, nullptr);
    return;
  }
  CHECK(sequence.contacts.has_value());
  for (size_t i = 0; i < weighted_heads_.size(); ++i) {
    const MapSums sums = sequence.contacts->SumsFor(i, task.block);
    attend(weighted_heads_[i], &sums);
  }
}

}  // namespace plume

#include "core/backend/cpu/contact_accumulator.h"

#include <utility>

namespace plume {

ContactAccumulator::ContactAccumulator(size_t tokens)
    : tokens_(tokens),
      blocks_(DivideUp(tokens, kQueryBlock)),
      weighted_maps_(Matrix::Zero(blocks_ * tokens, kQueryBlock)) {}

void ContactAccumulator::BeginLayer(const std::vector<float>& weights) {
  weights_ = weights;
  per_key_.setZero(weights.size() * blocks_, tokens_);
  per_query_.setZero(weights.size(), blocks_ * kQueryBlock);
}

MapSums ContactAccumulator::SumsFor(size_t head, size_t block) {
  return {.weight = weights_[head],
          .weighted_map = &weighted_maps_(block * tokens_, 0),
          .per_key = &per_key_(head * blocks_ + block, 0),
          .per_query = &per_query_(head, block * kQueryBlock)};
}

void ContactAccumulator::EndLayer() {
  const size_t residues = tokens_ - 2;
  for (size_t head = 0; head < weights_.size(); ++head) {
    Eigen::RowVectorXf row_sums = per_query_.row(head).segment(1, residues);
    for (size_t block = 0; block < blocks_; ++block) {
      row_sums += per_key_.row(head * blocks_ + block).segment(1, residues);
    }
    const double total = row_sums.cast<double>().sum();
    if (total == 0) continue;  // All of this head's attention went to <cls> and <eos>.
    corrections_.push_back({static_cast<float>(weights_[head] / total), std::move(row_sums)});
  }
}

float ContactAccumulator::Symmetric(size_t i, size_t j) const {
  const auto weighted_map = [&](size_t query, size_t key) {
    return weighted_maps_(query / kQueryBlock * tokens_ + key, query % kQueryBlock);
  };
  return weighted_map(i + 1, j + 1) + weighted_map(j + 1, i + 1);
}

float ContactAccumulator::Logit(ResiduePair pair) const {
  float logit = Symmetric(pair.i, pair.j);
  for (const auto& [scale, row_sums] : corrections_)
    logit -= scale * row_sums[pair.i] * row_sums[pair.j];
  return logit;
}

Matrix ContactAccumulator::Probabilities(float bias, ThreadPool& pool) const {
  constexpr size_t kRowsPerTask = 16;
  const size_t residues = tokens_ - 2;
  Matrix probabilities(residues, residues);
  pool.ParallelRanges(residues, kRowsPerTask, [&](size_t first, size_t rows) {
    for (size_t i = first; i < first + rows; ++i) {
      Eigen::RowVectorXf logits(residues - i);
      for (size_t j = i; j < residues; ++j) logits[j - i] = bias + Symmetric(i, j);
      for (const auto& [scale, row_sums] : corrections_) {
        logits -= (scale * row_sums[i]) * row_sums.tail(residues - i);
      }
      logits = (1 + (-logits.array()).exp()).inverse();
      probabilities.row(i).tail(residues - i) = logits;
      probabilities.col(i).tail(residues - i) = logits.transpose();
    }
  });
  return probabilities;
}

}  // namespace plume

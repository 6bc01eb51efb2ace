#include "core/tasks/labels/metrics.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

namespace plume {
namespace {

constexpr size_t kSteps = 100;

// Precision and recall at the score of each true pair, found without sorting the other pairs.
class Curve {
 public:
  // `missed` true pairs have no score.
  Curve(std::vector<float> true_scores, size_t missed)
      : scores_(std::move(true_scores)),
        truths_(scores_.size() + missed),
        entering_(scores_.size() + 1) {
    std::ranges::sort(scores_, std::greater<>());
  }

  // Every pair, true or not.
  void Add(float score) {
    ++entering_[std::ranges::lower_bound(scores_, score, std::greater<>()) - scores_.begin()];
  }

  double AveragePrecision() const {
    double sum = 0;
    ForEachPoint([&](float /*score*/, double gained, double found, double predicted) {
      sum += gained * found / predicted;
    });
    return truths_ == 0 ? 0 : sum / truths_;
  }

  float BestThreshold() const {
    std::pair<double, float> best;
    ForEachPoint([&](float score, double /*gained*/, double found, double predicted) {
      best = std::max(best, {found / (predicted + truths_), score});
    });
    return best.second;
  }

 private:
  void ForEachPoint(const std::function<void(float, double, double, double)>& visit) const {
    size_t predicted = 0;
    for (size_t i = 0, before = 0; i < scores_.size(); ++i) {
      predicted += entering_[i];
      if (i + 1 < scores_.size() && scores_[i + 1] == scores_[i]) continue;
      visit(scores_[i], i + 1 - before, i + 1, predicted);
      before = i + 1;
    }
  }

  std::vector<float> scores_;
  size_t truths_;
  std::vector<size_t> entering_;  // Pairs that are first predicted at each score.
};

// Empty for a label that the head lacks.
std::map<uint32_t, std::vector<float>> TrueScores(const std::vector<ScoredProtein>& proteins) {
  std::map<uint32_t, std::vector<float>> by_label;
  for (const auto& [probabilities, labels] : proteins) {
    for (const uint32_t label : labels) {
      std::vector<float>& scores = by_label[label];
      if (label < probabilities.size()) scores.push_back(probabilities[label]);
    }
  }
  return by_label;
}

Curve CurveOf(uint32_t label, const std::vector<float>& true_scores,
              const std::vector<ScoredProtein>& proteins) {
  Curve curve(true_scores, 0);
  for (const ScoredProtein& protein : proteins) curve.Add(protein.probabilities[label]);
  return curve;
}

size_t StepOf(float probability) {
  return std::min<size_t>(probability * double{kSteps}, kSteps - 1);
}

void MeasureFmax(const std::vector<ScoredProtein>& proteins, LabelMetrics& metrics) {
  using PerStep = std::array<double, kSteps>;
  PerStep precision = {}, recall = {}, predicting = {};
  double labelled = 0;
  for (const auto& [probabilities, labels] : proteins) {
    PerStep predicted = {}, found = {};
    for (const float probability : probabilities) ++predicted[StepOf(probability)];
    for (const uint32_t label : labels) {
      if (label < probabilities.size()) ++found[StepOf(probabilities[label])];
    }
    std::partial_sum(predicted.rbegin(), predicted.rend(), predicted.rbegin());
    std::partial_sum(found.rbegin(), found.rend(), found.rbegin());
    labelled += labels.empty() ? 0 : 1;
    for (size_t step = 1; step < kSteps && predicted[step] > 0; ++step) {
      ++predicting[step];
      precision[step] += found[step] / predicted[step];
      if (!labels.empty()) recall[step] += found[step] / labels.size();
    }
  }
  metrics.fmax_threshold = 0.5;
  for (size_t step = 1; step < kSteps && recall[step] > 0; ++step) {
    const double f1 = 2 / (predicting[step] / precision[step] + labelled / recall[step]);
    if (f1 <= metrics.fmax) continue;
    metrics.fmax = f1;
    metrics.fmax_threshold = static_cast<double>(step) / kSteps;
  }
}

}  // namespace

LabelMetrics MeasureLabels(const std::vector<ScoredProtein>& proteins) {
  LabelMetrics metrics;
  MeasureFmax(proteins, metrics);
  const auto by_label = TrueScores(proteins);
  std::vector<float> all;
  for (const auto& [label, scores] : by_label) {
    if (scores.empty()) continue;
    all.insert(all.end(), scores.begin(), scores.end());
    metrics.macro_aupr += CurveOf(label, scores, proteins).AveragePrecision() / by_label.size();
  }
  size_t truths = 0;
  for (const ScoredProtein& protein : proteins) truths += protein.labels.size();
  Curve micro(all, truths - all.size());
  for (const ScoredProtein& protein : proteins) {
    for (const float probability : protein.probabilities) micro.Add(probability);
  }
  metrics.micro_aupr = micro.AveragePrecision();
  return metrics;
}

std::vector<float> ChooseThresholds(const std::vector<ScoredProtein>& proteins, float otherwise) {
  constexpr size_t kEnough = 50;
  std::vector<float> thresholds(proteins.front().probabilities.size(), otherwise);
  for (const auto& [label, scores] : TrueScores(proteins)) {
    if (scores.size() >= kEnough)
      thresholds[label] = CurveOf(label, scores, proteins).BestThreshold();
  }
  return thresholds;
}

}  // namespace plume

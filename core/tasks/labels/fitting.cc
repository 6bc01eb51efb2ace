#include "core/tasks/labels/fitting.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/tasks/labels/optimiser.h"
#include "core/tasks/labels/parameters.h"

namespace plume {
namespace {

using Role = Parameter::Role;

// Fixed, so that the sums over tiles do not depend on the number of threads.
constexpr size_t kLabelsPerTile = 36;
// Past this many labels, a batch trains its own labels and a sample of the others.
constexpr size_t kSampledLabels = 256;

absl::StatusOr<BatchNorm> MeasureInput(const LabelData& data, const StateCache& states) {
  Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(states.width());
  Eigen::RowVectorXd squares = sum;
  double count = 0;
  for (const size_t protein : data.train) {
    PLUME_ASSIGN_OR_RETURN(const Matrix rows, states.Read(protein));
    for (const auto& row : rows.rowwise()) {
      sum += row.cast<double>();
      squares += row.cast<double>().cwiseAbs2();
    }
    count += rows.rows();
  }
  BatchNorm norm(states.width());
  norm.running_mean = (sum / count).cast<float>();
  norm.running_variance = (squares / count - (sum / count).cwiseAbs2()).cwiseMax(0).cast<float>();
  return norm;
}

Scorer InitialScorer(const LabelData& data, size_t width, const LabelFitOptions& options,
                     Random& random) {
  if (options.attention == kScorerNames[0]) {
    return LinearAttention{Embedding::TruncatedNormal(data.labels.size(), width, random)};
  }
  std::vector<const LabelledProtein*> train;
  train.reserve(data.train.size());
  for (const size_t protein : data.train) train.push_back(&data.proteins[protein]);
  const Matrix table = MutualInformation(train, data.labels.size(), options.kmer);
  // With no softmax, this brings the weights of the tokens that are kept to a sum near 1.
  constexpr float kPlantedScale = 0.125F;
  if (options.attention == kScorerNames[1]) return PlantedAttention{table * kPlantedScale};
  // Before a softmax, this lets those tokens weigh about as much as all the rest.
  constexpr float kScoreScale = 4;
  constexpr size_t kRank = 32;
  return Factorise(table * kScoreScale, kRank, random);
}

// It starts by predicting each label's frequency.
absl::StatusOr<LabelHead> InitialHead(const LabelData& data, const StateCache& states,
                                      const LabelFitOptions& options, Random& random) {
  Eigen::ArrayXf counts = Eigen::ArrayXf::Constant(data.labels.size(), 0.5);
  for (const size_t protein : data.train) {
    for (const uint32_t label : data.proteins[protein].labels) ++counts[label];
  }
  LabelHead head = {.labels = data.labels, .kmer = options.kmer};
  PLUME_ASSIGN_OR_RETURN(head.input_norm, MeasureInput(data, states));
  head.classifier = {
      .attention = {InitialScorer(data, states.width(), options, random), options.keep},
      .boost = {Matrix::Zero(counts.size(), states.width())},
      .bias = {(counts / (static_cast<float>(data.train.size()) + 1 - counts)).log().matrix()}};
  return head;
}

class Trainer {
 public:
  Trainer(LabelHead head, const LabelData& data, const StateCache& states,
          const LabelFitOptions& options, ThreadPool& pool)
      : head_(std::move(head)),
        parameters_(ParametersOf(head_.classifier)),
        data_(data),
        states_(states),
        options_(options),
        pool_(pool) {
    for (const Parameter& parameter : parameters_) {
      if (parameter.role == Role::kFixed) break;
      const bool attention = parameter.role == Role::kAttention;
      const float l2 = attention ? options.attention_l2 : options.l2;
      optimisers_.emplace_back(*parameter.values, options.learning_rate,
                               parameter.role == Role::kBias ? 0 : l2 / data.train.size());
    }
  }

  // Returns the mean of the weights along the way, which is less noisy than the last ones.
  absl::StatusOr<LabelHead> RunEpoch(Random& random, double& loss,
                                     absl::FunctionRef<absl::Status(size_t)> progress) {
    constexpr size_t kSnapshots = 16;
    std::vector<size_t> order = data_.train;
    std::ranges::shuffle(order, random);
    const size_t steps = DivideUp(order.size(), options_.batch_proteins);
    LabelHead average = head_;
    float snapshots = 0;
    for (size_t step = 0; step < steps; ++step) {
      const size_t first = order.size() * step / steps;
      const size_t end = order.size() * (step + 1) / steps;
      PLUME_ASSIGN_OR_RETURN(const double batch_loss,
                             Step(std::span(order).subspan(first, end - first), random));
      loss += batch_loss / order.size();
      PLUME_RETURN_IF_ERROR(progress(end));
      if ((steps - 1 - step) % DivideUp(steps, kSnapshots) != 0) continue;
      ++snapshots;
      const std::vector<Parameter> means = ParametersOf(average.classifier);
      for (size_t i = 0; i < optimisers_.size(); ++i) {
        *means[i].values += (*parameters_[i].values - *means[i].values) / snapshots;
      }
    }
    return average;
  }

 private:
  absl::StatusOr<Text> NoisyText(size_t protein, Random random) const {
    PLUME_ASSIGN_OR_RETURN(const Matrix all, states_.Read(protein));
    const std::vector<uint32_t> kmers = KmerIds(data_.proteins[protein].residues, head_.kmer);
    std::vector<uint32_t> kept(std::ceil(all.rows() * (1 - options_.residue_dropout)));
    std::ranges::sample(AllIds(all.rows()), kept.begin(), std::ssize(kept), random);
    Matrix states(kept.size(), all.cols());
    for (size_t i = 0; i < kept.size(); ++i) {
      states.row(i) = all.row(kept[i]);
      kept[i] = kmers[kept[i]];
    }
    head_.input_norm.Apply(states);
    Dropout(Values(states), options_.dropout, random);
    return Text(std::move(states), std::move(kept));
  }

  struct BatchLabels {
    std::vector<uint32_t> ids;  // First those that the batch has.
    size_t present;
    float sample_weight;  // How many absent labels each of the others stands for.
  };

  BatchLabels ChooseLabels(std::span<const size_t> batch, Random& random) const {
    std::vector<bool> present(data_.labels.size());
    for (const size_t protein : batch) {
      for (const uint32_t label : data_.proteins[protein].labels) present[label] = true;
    }
    std::vector<uint32_t> ids = AllIds(present.size());
    const auto absent =
        std::ranges::stable_partition(ids, [&](uint32_t id) { return present[id]; });
    std::ranges::shuffle(absent, random);
    const size_t count = ids.size() - absent.size();
    const size_t sampled = std::min(absent.size(), kSampledLabels);
    const float weight = sampled == 0 ? 1 : static_cast<float>(absent.size()) / sampled;
    ids.resize(count + sampled);
    return {std::move(ids), count, weight};
  }

  absl::StatusOr<double> Step(std::span<const size_t> batch, Random& random) {
    const uint64_t seed = random();
    std::vector<absl::StatusOr<Text>> texts(batch.size());
    pool_.ParallelFor(batch.size(),
                      [&](size_t i) { texts[i] = NoisyText(batch[i], Random(seed + i)); });
    for (const auto& text : texts) PLUME_RETURN_IF_ERROR(text.status());

    const BatchLabels labels = ChooseLabels(batch, random);
    std::vector<Gradients> gradients(DivideUp(labels.ids.size(), kLabelsPerTile));
    std::vector<double> losses(labels.ids.size());
    pool_.ParallelRanges(labels.ids.size(), kLabelsPerTile, [&](size_t first, size_t count) {
      const Ids tile = Ids(labels.ids).subspan(first, count);
      Gradients& sums = gradients[first / kLabelsPerTile] = ZeroGradients(parameters_, count);
      std::vector<Target> targets(count);
      for (size_t i = 0; i < batch.size(); ++i) {
        for (size_t j = 0; j < count; ++j) {
          targets[j] = {std::ranges::binary_search(data_.proteins[batch[i]].labels, tile[j]),
                        first + j < labels.present ? 1 : labels.sample_weight};
        }
        losses[first] += AddGradients(head_.classifier, *texts[i], tile, targets, sums);
      }
    });
    Update(labels.ids, gradients, 1.0F / batch.size());
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

  void Update(Ids labels, std::vector<Gradients>& tiles, float scale) {
    for (size_t i = 0; i < optimisers_.size(); ++i) {
      if (parameters_[i].per_label) {
        pool_.ParallelFor(labels.size(), [&](size_t j) {
          optimisers_[i].Step(labels[j],
                              RowValues(tiles[j / kLabelsPerTile][i], j % kLabelsPerTile), scale);
        });
        continue;
      }
      Matrix& sum = tiles[0][i];
      for (size_t tile = 1; tile < tiles.size(); ++tile) sum += tiles[tile][i];
      for (size_t row = 0; row < sum.rows(); ++row) {
        if (!sum.row(row).isZero(0)) optimisers_[i].Step(row, RowValues(sum, row), scale);
      }
    }
  }

  LabelHead head_;
  std::vector<Parameter> parameters_;
  std::vector<Adam> optimisers_;  // For each parameter that is not fixed.
  const LabelData& data_;
  const StateCache& states_;
  const LabelFitOptions& options_;
  ThreadPool& pool_;
};

absl::StatusOr<std::vector<ScoredProtein>> Validate(const LabelHead& head, const LabelData& data,
                                                    const StateCache& states, ThreadPool& pool) {
  std::vector<ScoredProtein> scored(data.valid.size());
  std::vector<absl::Status> statuses(scored.size());
  pool.ParallelFor(scored.size(), [&](size_t i) {
    const LabelledProtein& protein = data.proteins[data.valid[i]];
    absl::StatusOr<Matrix> rows = states.Read(data.valid[i]);
    statuses[i] = rows.status();
    ThreadPool this_thread(1);
    if (!rows.ok()) return;
    scored[i] = {head.Probabilities(head.Prepare(*std::move(rows), protein.residues), this_thread),
                 protein.labels};
  });
  for (const absl::Status& status : statuses) PLUME_RETURN_IF_ERROR(status);
  return scored;
}

}  // namespace

absl::Status CheckLabelFit(const LabelFitOptions& options, size_t labels) {
  constexpr size_t kLargestTable = size_t{1} << 27;
  if (options.attention == kScorerNames[0] || labels * KmerCount(options.kmer) <= kLargestTable) {
    return absl::OkStatus();
  }
  return Concerning({"kmer", "attention"},
                    InvalidArgument("a table of ", labels, " labels by ", KmerCount(options.kmer),
                                    " k-mers is over the limit of ", kLargestTable,
                                    " entries; use shorter k-mers, or linear attention"));
}

absl::StatusOr<FittedLabels> FitLabelHead(const LabelData& data, const StateCache& states,
                                          const LabelFitOptions& options, ThreadPool& pool,
                                          const FitProgress& progress) {
  Random random(options.seed);
  PLUME_ASSIGN_OR_RETURN(LabelHead initial, InitialHead(data, states, options, random));
  Trainer trainer(std::move(initial), data, states, options, pool);
  FittedLabels best;
  for (size_t number = 1; number <= std::min(options.epochs, best.epoch.number + options.patience);
       ++number) {
    Epoch epoch = {number};
    PLUME_ASSIGN_OR_RETURN(LabelHead head,
                           trainer.RunEpoch(random, epoch.loss, progress.within_epoch));
    if (!std::isfinite(epoch.loss))
      return Concerning({"learning_rate"},
                        InvalidArgument("training diverged; lower the learning rate"));
    PLUME_ASSIGN_OR_RETURN(const auto scored, Validate(head, data, states, pool));
    epoch.valid = MeasureLabels(scored);
    progress.epoch_done(epoch);
    if (number > 1 && epoch.valid.micro_aupr <= best.epoch.valid.micro_aupr) continue;
    head.thresholds = ChooseThresholds(scored, epoch.valid.fmax_threshold);
    best = {std::move(head), epoch};
  }
  return best;
}

}  // namespace plume

#include "core/tasks/contacts/contact_regression.h"

#include <algorithm>
#include <cmath>

#include "core/backend/cpu/kernels/product.h"

namespace plume {
namespace {

// Sums over so many pairs are taken in float, and sums of those in double.
constexpr size_t kPairsPerPiece = 1280;

struct Piece {
  ConstMatrixView features;
  Eigen::ArrayXf touching, weights, logits;

  Eigen::ArrayXf Probabilities() const { return 1 / (1 + (-logits).exp()); }
};

// Lets measure(piece, sum) add to a sum that starts at `zero`, for all pairs, in a fixed order.
template <typename Sum, typename Measure>
Sum Total(std::span<const ContactExamples> examples, const ContactHead& head, const Sum& zero,
          ThreadPool& pool, const Measure& measure) {
  constexpr size_t kShares = 8;
  std::vector<Sum> sums(kShares, zero);
  pool.ParallelFor(kShares, [&](size_t share) {
    size_t index = 0;
    for (const ContactExamples& protein : examples) {
      for (size_t first = 0; first < protein.touching.size(); first += kPairsPerPiece) {
        if (index++ % kShares != share) continue;
        const size_t count = std::min<size_t>(kPairsPerPiece, protein.touching.size() - first);
        Piece piece = {
            View(protein.features).Columns(first, count), protein.touching.segment(first, count),
            protein.weights.segment(first, count), Eigen::ArrayXf::Constant(count, head.bias)};
        for (size_t c = 0; c < head.weights.size(); ++c) {
          if (head.weights[c] != 0)
            piece.logits += head.weights[c] * Eigen::ArrayXf::Map(piece.features.Row(c), count);
        }
        measure(piece, sums[share]);
      }
    }
  });
  for (size_t share = 1; share < kShares; ++share) sums[0] += sums[share];
  return sums[0];
}

double Objective(std::span<const ContactExamples> examples, const ContactHead& head, double l1,
                 ThreadPool& pool) {
  double penalty = 0;
  for (const float weight : head.weights) penalty += l1 * std::abs(weight);
  return penalty + Total(examples, head, 0.0, pool, [](const Piece& piece, double& sum) {
           const Eigen::ArrayXf wrongness = piece.logits * (1 - 2 * piece.touching);
           sum += (piece.weights * (wrongness.max(0) + (-wrongness.abs()).exp().log1p()))
                      .cast<double>()
                      .sum();
         });
}

// Among these channels, and then the bias.
Eigen::MatrixXd Hessian(std::span<const ContactExamples> examples, const ContactHead& head,
                        const std::vector<size_t>& channels, ThreadPool& pool) {
  const size_t size = channels.size() + 1;
  return Total(examples, head, Eigen::MatrixXd::Zero(size, size).eval(), pool,
               [&](const Piece& piece, Eigen::MatrixXd& sum) {
                 const Eigen::ArrayXf p = piece.Probabilities();
                 const Eigen::ArrayXf root = (piece.weights * p * (1 - p)).sqrt();
                 Matrix rows(size, root.size());
                 for (size_t i = 0; i < channels.size(); ++i) {
                   rows.row(i) =
                       root * Eigen::ArrayXf::Map(piece.features.Row(channels[i]), root.size());
                 }
                 rows.row(size - 1) = root;
                 sum += Product(View(rows), View(Transposed(rows))).cast<double>();
               });
}

// The minimum of the penalised quadratic model around `start`, by coordinate descent. The last
// coordinate is the bias, which has no penalty.
Eigen::VectorXd SolveModel(const Eigen::MatrixXd& hessian, Eigen::VectorXd slope,
                           Eigen::VectorXd start, double l1) {
  constexpr int kMostSweeps = 5000;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    double gain = 0;
    for (Eigen::Index i = 0; i < start.size(); ++i) {
      const double curvature = hessian(i, i) + 1e-12;
      const double free = start[i] - slope[i] / curvature;
      const double pull = i + 1 < start.size() ? l1 / curvature : 0;
      const double target = free - std::clamp(free, -pull, pull);
      if (target == start[i]) continue;
      slope += (target - start[i]) * hessian.col(i);
      gain += curvature * std::pow(target - start[i], 2);
      start[i] = target;
    }
    if (gain < 1e-8) break;
  }
  return start;
}

}  // namespace

Eigen::VectorXd ContactGradient(std::span<const ContactExamples> examples, const ContactHead& head,
                                ThreadPool& pool) {
  const size_t channels = head.weights.size();
  return Total(
      examples, head, Eigen::VectorXd::Zero(channels + 1).eval(), pool,
      [&](const Piece& piece, Eigen::VectorXd& sum) {
        const Eigen::ArrayXf errors = piece.weights * (piece.Probabilities() - piece.touching);
        for (size_t c = 0; c < channels; ++c) {
          sum[c] += (errors * Eigen::ArrayXf::Map(piece.features.Row(c), errors.size())).sum();
        }
        sum[channels] += errors.sum();
      });
}

ContactHead FitContactHead(std::span<const ContactExamples> examples, double l1, ThreadPool& pool,
                           StillWaiting still_waiting) {
  constexpr int kMostSteps = 100;
  double touching = 0;
  double all = 0;
  for (const ContactExamples& protein : examples) {
    touching += (protein.weights * protein.touching).cast<double>().sum();
    all += protein.weights.cast<double>().sum();
  }
  ContactHead head = {std::vector<float>(examples[0].features.rows()),
                      static_cast<float>(std::log(touching / (all - touching)))};
  double objective = Objective(examples, head, l1, pool);
  for (int step = 0; step < kMostSteps && still_waiting().ok(); ++step) {
    const Eigen::VectorXd gradient = ContactGradient(examples, head, pool);
    std::vector<size_t> active;
    for (size_t c = 0; c < head.weights.size(); ++c) {
      if (head.weights[c] != 0 || std::abs(gradient[c]) > l1) active.push_back(c);
    }
    Eigen::VectorXd start(active.size() + 1);
    Eigen::VectorXd slope(active.size() + 1);
    for (size_t i = 0; i <= active.size(); ++i) {
      start[i] = i < active.size() ? head.weights[active[i]] : head.bias;
      slope[i] = gradient[i < active.size() ? active[i] : head.weights.size()];
    }
    const Eigen::VectorXd goal =
        SolveModel(Hessian(examples, head, active, pool), slope, start, l1);

    const double before = objective;
    for (int halvings = 0; halvings < 20 && objective == before; ++halvings) {
      const Eigen::VectorXd point = goal + (1 - std::ldexp(1, -halvings)) * (start - goal);
      ContactHead trial = {head.weights, static_cast<float>(point[active.size()])};
      for (size_t i = 0; i < active.size(); ++i) trial.weights[active[i]] = point[i];
      if (const double value = Objective(examples, trial, l1, pool); value < objective) {
        objective = value;
        head = std::move(trial);
      }
    }
    if (before - objective <= 1e-7 * before) break;
  }
  return head;
}

}  // namespace plume

#include "core/tasks/contacts/true_contacts.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <tuple>

namespace plume {
namespace {

// From the bond length, the angle to N and the dihedral to C of an ideal residue.
Eigen::Vector3d BetaCarbon(const Eigen::Vector3d& n, const Eigen::Vector3d& ca,
                           const Eigen::Vector3d& c) {
  constexpr double kLength = 1.522;
  constexpr double kAngle = 1.927;
  constexpr double kDihedral = -2.143;
  const Eigen::Vector3d along = (n - ca).normalized();
  const Eigen::Vector3d normal = (n - c).cross(along).normalized();
  const Eigen::Vector3d across =
      std::cos(kDihedral) * normal.cross(along) - std::sin(kDihedral) * normal;
  return ca + kLength * (std::cos(kAngle) * along + std::sin(kAngle) * across);
}

}  // namespace

TrueContacts::TrueContacts(std::span<const float> backbone) : atoms_(backbone.size() / 9) {
  for (size_t i = 0; i < atoms_.size(); ++i) {
    const Eigen::Matrix3d atoms = Eigen::Matrix3f::Map(&backbone[9 * i]).cast<double>();
    Eigen::Vector3d::Map(atoms_[i].data()) = BetaCarbon(atoms.col(0), atoms.col(1), atoms.col(2));
    if (!atoms.allFinite()) atoms_[i].fill(NAN);
  }
}

bool TrueContacts::observed(size_t i) const { return !std::isnan(atoms_[i][0]); }

size_t TrueContacts::observed_count() const {
  return std::ranges::count_if(atoms_, [](const auto& atom) { return !std::isnan(atom[0]); });
}

bool TrueContacts::Touch(size_t i, size_t j) const {
  return (Eigen::Vector3d::Map(atoms_[i].data()) - Eigen::Vector3d::Map(atoms_[j].data()))
             .squaredNorm() < 8 * 8;
}

std::optional<double> TrueContacts::Precision(std::span<const float> probabilities,
                                              size_t least_separation, size_t most_separation,
                                              size_t count) const {
  std::vector<std::tuple<float, size_t, size_t>> pairs;
  for (size_t i = 0; i < residues(); ++i) {
    for (size_t j = i + least_separation; observed(i) && j < residues() && j - i <= most_separation;
         ++j) {
      const float probability = probabilities[i * residues() + j];
      if (observed(j) && !std::isnan(probability)) pairs.emplace_back(-probability, i, j);
    }
  }
  const auto best = std::span(pairs).first(std::min(count, pairs.size()));
  if (best.empty()) return std::nullopt;
  std::ranges::nth_element(pairs, pairs.begin() + std::ssize(best) - 1);
  double found = 0;
  for (const auto& [rank, i, j] : best) found += Touch(i, j) ? 1 : 0;
  return found / best.size();
}

}  // namespace plume

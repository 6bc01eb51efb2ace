#include "core/tasks/structure/frames.h"

#include <Eigen/Geometry>
#include <cmath>

#include "core/base/status.h"

namespace plume {
namespace {

constexpr double kLargestCoordinate = 1e6;

Eigen::Vector3d Unit(const Eigen::Vector3d& u) { return u / std::sqrt(u.squaredNorm() + 1e-10); }

Eigen::Matrix3d Axes(const Eigen::Vector3d& n, const Eigen::Vector3d& ca,
                     const Eigen::Vector3d& c) {
  const Eigen::Vector3d first = Unit(ca - c);  // The opposite of AlphaFold's direction.
  const Eigen::Vector3d second = Unit(n - ca - first.dot(n - ca) * first);
  Eigen::Matrix3d axes;
  axes << first, second, first.cross(second);
  return axes;
}

}  // namespace

absl::StatusOr<std::vector<Frame>> BuildFrames(const Backbone& backbone) {
  const std::span<const int64_t> numbers = backbone.residue_numbers;
  if (backbone.coordinates.empty() || backbone.coordinates.size() % kBackboneValues != 0) {
    return InvalidArgument("there are ", backbone.coordinates.size(),
                           " coordinates; give 9 for each residue: x, y and z of N, CA and C");
  }
  if (!numbers.empty() && numbers.size() != backbone.residues()) {
    return InvalidArgument("there are ", numbers.size(), " residue numbers for ",
                           backbone.residues(), " residues; give one each, or none");
  }
  std::vector<Frame> frames;
  Eigen::AlignedBox3d box;
  for (size_t residue = 0; residue < backbone.residues(); ++residue) {
    const Eigen::Matrix3d atoms =
        Eigen::Matrix3f::Map(&backbone.coordinates[residue * kBackboneValues]).cast<double>();
    if (!atoms.allFinite() || atoms.maxCoeff() >= kLargestCoordinate) continue;
    frames.push_back(
        {.rotation = Axes(atoms.col(0), atoms.col(1), atoms.col(2)).cast<float>(),
         .origin = atoms.col(1),
         .residue = residue,
         .number = numbers.empty() ? static_cast<int64_t>(residue) : numbers[residue]});
    box.extend(frames.back().origin);
  }
  if (!frames.empty() && box.diagonal().norm() >= kLargestCoordinate) {
    return InvalidArgument("the CA atoms span ", box.diagonal().norm(),
                           " angstroms, and must span under 1e6; mark missing atoms with NaN");
  }
  return frames;
}

}  // namespace plume

#include "core/tasks/structure/geometric_attention.h"

#include <numbers>
#include <vector>

namespace plume {
namespace {

// A 3-vector for each head, with each coordinate contiguous so that the heads are vectorised.
using Vectors = Eigen::Array<float, Eigen::Dynamic, 3>;

// A slot's vectors along the chain's common axes.
struct Placed {
  Vectors direction_query, direction_key, value, point_query, point_key;
};

Placed Place(const GeometricAttention::Slot& slot, const Eigen::Vector3d& centre, size_t heads) {
  const auto rotated = [&](size_t group) -> Vectors {
    const auto local = Eigen::Matrix3Xf::Map(slot.projection + group * heads * 3, 3, heads);
    return slot.frame->rotation.lazyProduct(local).transpose();
  };
  // Measured from the centre, so that a protein far from the origin loses no precision.
  const Eigen::Array3f origin = (slot.frame->origin - centre).cast<float>();
  return {rotated(0), rotated(1), rotated(2), rotated(3).rowwise() + origin.transpose(),
          rotated(4).rowwise() + origin.transpose()};
}

template <typename Values>
auto SumOverSpace(const Values& values) {
  return values.col(0) + values.col(1) + values.col(2);
}

}  // namespace

void GeometricAttention::Apply(std::span<const Slot> slots, MatrixView out) const {
  std::vector<Placed> placed;
  placed.reserve(slots.size());
  for (const Slot& slot : slots) placed.push_back(Place(slot, slots[0].frame->origin, heads()));

  Eigen::ArrayXXf scores(heads(), slots.size());
  for (size_t a = 0; a < out.rows; ++a) {
    for (size_t b = 0; b < slots.size(); ++b) {
      const auto agreement = SumOverSpace(placed[a].direction_query * placed[b].direction_key);
      const auto distance =
          SumOverSpace((placed[a].point_query - placed[b].point_key).square()).sqrt();
      scores.col(b) = (direction_weights * agreement - distance_weights * distance) *
                      std::numbers::inv_sqrt3_v<float>;
    }
    const Eigen::ArrayXf highest = scores.rowwise().maxCoeff();
    // The floor keeps slow subnormal numbers out of the sums.
    scores = (scores.colwise() - highest).max(-60).exp();
    Vectors mixed = Vectors::Zero(heads(), 3);
    for (size_t b = 0; b < slots.size(); ++b) mixed += placed[b].value.colwise() * scores.col(b);
    mixed.colwise() /= scores.rowwise().sum().eval();
    Eigen::Matrix3Xf::Map(out.Row(a), 3, heads()) =
        slots[a].frame->rotation.transpose().lazyProduct(mixed.matrix().transpose());
  }
}

}  // namespace plume

#include <Eigen/Geometry>
#include <numeric>
#include <random>

#include "core/checkpoints/model_files.h"
#include "core/tasks/structure/relative_position_embedding.h"
#include "core/tasks/structure/structure_encoder.h"
#include "tests/support/each_instruction_set.h"

namespace plume {
namespace {

using testing::ElementsAre;

WeightFiles TinyFiles() {
  return Must(OpenWeightFiles(Must(FindModelFiles(kTinyStructureModel, {})).weights));
}

absl::StatusOr<StructureTokens> Encode(const Backbone& backbone, size_t threads = 1) {
  ThreadPool pool(threads);
  const StructureEncoder encoder(Must(LoadStructureWeights(TinyFiles(), pool)), pool);
  return encoder.Tokenize(backbone,
                          [&](size_t /*rows*/, absl::FunctionRef<void(ThreadPool&)> piece) {
                            piece(pool);
                            return absl::OkStatus();
                          });
}

TEST(RelativePositions, ClampsTheKeyMinusTheQueryAndSkipsThePaddingRow) {
  Tensor<double, 2> table = {{66, 1}};
  std::iota(table.values.begin(), table.values.end(), 0);
  const Tensor<int64_t, 1> query = {{3}, {10, INT64_MAX, INT64_MIN}};
  const Tensor<int64_t, 2> key = {{3, 4},
                                  {10, 9, 11, 43, INT64_MIN, -2, INT64_MAX - 32, INT64_MAX,
                                   INT64_MAX, 0, INT64_MIN + 31, INT64_MIN}};
  EXPECT_THAT(Must(RelativePositionEmbedding(query.view(), key.view(), table.view())).values,
              ElementsAre(33, 32, 34, 65, 1, 1, 1, 33, 65, 65, 64, 33));
  table.shape[0] = 65;
  EXPECT_THAT(RelativePositionEmbedding(query.view(), key.view(), table.view()),
              FailsWith("65 rows but needs 66"));
}

TEST(NeighbourGrid, AgreesWithAllPairsAtAnyDensityAndInTies) {
  std::mt19937 random(1);
  for (const double step : {0.0, 1.0, 4.0, 15.0, 900.0}) {
    std::vector<Frame> frames(300);
    for (Frame& frame : frames) {
      for (double& x : frame.origin) x = step * (static_cast<int>(random() % 12) - 6);
    }
    const NeighbourGrid grid(frames);
    for (size_t centre = 0; centre < frames.size(); centre += 7) {
      std::vector<std::pair<double, size_t>> all;
      all.reserve(frames.size());
      for (size_t i = 0; i < frames.size(); ++i) {
        all.emplace_back(i == centre ? -1 : (frames[i].origin - frames[centre].origin).norm(), i);
      }
      std::ranges::sort(all);
      const std::vector<size_t> nearest = grid.Nearest(centre, 16);
      for (size_t slot = 0; slot < 16; ++slot) ASSERT_EQ(nearest[slot], all[slot].second) << step;
    }
  }
}

class Structures : public EachInstructionSet {
 protected:
  Recorded recorded_{"structure_outputs"};
};

TEST_P(Structures, MatchTheEsmPackage) {
  for (const std::string name : {"long", "single", "gaps", "few", "numbered"}) {
    const StructureTokens result = Must(Encode(
        {recorded_.Values(name + "/coordinates"), recorded_.Values<int64_t>(name + "/numbers")}));
    EXPECT_LT(RelativeError(Values(result.latents), recorded_.Values(name + "/latents")), 1e-5)
        << name;
    EXPECT_EQ(result.tokens, recorded_.Values<int32_t>(name + "/tokens")) << name;
  }
}

TEST_P(Structures, RigidMotionAndThreadsChangeNoToken) {
  std::vector<float> coordinates = recorded_.Values("long/coordinates");
  const StructureTokens original = Must(Encode({coordinates}));
  EXPECT_TRUE(Must(Encode({coordinates}, 3)).latents == original.latents);

  const Eigen::Affine3f motion = Eigen::Translation3f(300, -120, 7) *
                                 Eigen::AngleAxisf(2, Eigen::Vector3f(1, -2, 3).normalized());
  for (size_t i = 0; i < coordinates.size(); i += 3) {
    Eigen::Vector3f::Map(&coordinates[i]) = motion * Eigen::Vector3f(&coordinates[i]);
  }
  const StructureTokens moved = Must(Encode({coordinates}));
  EXPECT_EQ(moved.tokens, original.tokens);
  EXPECT_LT(RelativeError(Values(moved.latents), Values(original.latents)), 1e-4);
}

PLUME_ON_EACH_INSTRUCTION_SET(Structures);

TEST(StructureInput, IsRefusedIfMisshapenAndMayHaveNoFrameAtAll) {
  std::vector<float> two(18, NAN);
  EXPECT_EQ(Must(Encode({two})).unframed, 2);
  EXPECT_THAT(Encode({}), FailsWith("0 coordinates"));
  EXPECT_THAT(Encode({std::span(two).first(10)}), FailsWith("9 for each residue"));
  EXPECT_THAT(Encode({two, std::vector<int64_t>(3)}), FailsWith("3 residue numbers for 2"));
  std::ranges::fill(two, 0);
  two[3] = -3e38F;
  EXPECT_THAT(Encode({two}), FailsWith("under 1e6"));
}

TEST(StructureWeights, AnyMissingOrMisshapenTensorIsRefusedByName) {
  ThreadPool pool(1);
  for (const auto& [name, tensor] : TinyFiles().tensors) {
    if (name == "codebook.N" || name == "codebook.z_avg") continue;
    WeightFiles files = TinyFiles();
    files.tensors.erase(name);
    EXPECT_THAT(LoadStructureWeights(files, pool), FailsWith(name + "' is missing"));
  }
  WeightFiles files = TinyFiles();
  files.tensors.at("relative_positional_embedding.embedding.weight").shape[0] = 65;
  EXPECT_THAT(LoadStructureWeights(files, pool), FailsWith("needs [66, 24]"));
}

}  // namespace
}  // namespace plume

// Each layer against values recorded from xcube.

#include <cmath>

#include "core/backend/cpu/kernels/product.h"
#include "core/tasks/labels/lin_bn_drop.h"
#include "core/tasks/labels/metrics.h"
#include "core/tasks/labels/selectors.h"
#include "core/tasks/labels/xml_attention.h"
#include "tests/support/each_instruction_set.h"

namespace plume {
namespace {

using testing::ElementsAre;

constexpr size_t kLabels = 9;

class LabelLayers : public EachInstructionSet {
 protected:
  Matrix Get(const std::string& name, size_t rows) const {
    const std::vector<float> values = recorded_.Values(name);
    return Matrix::Map(values.data(), rows, values.size() / rows);
  }

  void Expect(std::span<const float> actual, const std::string& name) const {
    EXPECT_LT(RelativeError(actual, recorded_.Values(name)), 2e-6) << name;
  }

  Text PaddedText() const {
    const auto tokens = recorded_.Values<int64_t>("tokens");
    return Text(Get("states", tokens.size()), {tokens.begin(), tokens.end()},
                recorded_.Values<uint8_t>("mask"));
  }

  void ExpectAttention(const Scorer& scorer, const std::string& kind) const {
    const XmlAttention::Output result = Must(XmlAttention{scorer}(PaddedText()));
    Expect(Values(result.output), kind + "/output");
    Expect(Values(result.weights), kind + "/weights");
    if (kind == "planted") Expect(Values(result.confidence), kind + "/confidence");
    if (kind == "differentiable") return;
    LabelAttentionClassifier classifier = {
        {scorer}, {Get("boost", kLabels)}, {Get("bias", kLabels)}};
    Expect(Values(Matrix(classifier.Logits(PaddedText(), AllIds(kLabels)))), kind + "/logits");
    classifier.y_range = {-1, 3};
    Expect(Values(Matrix(classifier.Logits(PaddedText(), AllIds(kLabels)))), kind + "/ranged");
  }

  void ExpectBlock(const std::string& name, LinBnDrop<float> block,
                   const std::vector<size_t>& shape) {
    if (block.weight.size() > 0) block.weight = Get(name + "/linear.weight", 3);
    if (block.bias.size() > 0) block.bias = Get(name + "/linear.bias", 1);
    if (block.norm) {
      block.norm->gamma = Get(name + "/norm.weight", 1);
      block.norm->beta = Get(name + "/norm.bias", 1);
      block.norm->running_mean = Get(name + "/norm.running_mean", 1);
      block.norm->running_variance = Get(name + "/norm.running_var", 1);
    }
    const NdArray<float> x = {shape, recorded_.Values(name + "/x")};
    Expect(Must(block(x)).values, name + "/eval");
    Expect(Must(block.Train(x, random_)).values, name + "/train");
    if (!block.norm) return;
    Expect(Values(block.norm->running_mean), name + "/mean_after");
    Expect(Values(block.norm->running_variance), name + "/variance_after");
  }

  Recorded recorded_{"label_outputs"};
  Random random_{1};
};

TEST_P(LabelLayers, SelectorsMatch) {
  const NdArray<float> x = {{2, 7, 5}, recorded_.Values("selectors/x")};
  Expect(Must(TopKMax(x, 2)).values, "selectors/topkmax_2");
  Expect(Must(TopKMax(x, std::nullopt)).values, "selectors/topkmax");
  Expect(Must(Inattention(x, 2, {.sort_axis = 1})).values, "selectors/inattention_2_along_1");
  Expect(Must(Inattention(x, 1, {.sort_axis = -1})).values, "selectors/inattention_1_along_last");
  Expect(Must(SplitSort(x, {2, 1, 3})).values, "selectors/sort_2");
  Expect(Must(SplitSort(x, {1, 1, 3}, true)).values, "selectors/sort_pieces");
  const NdArray<float> tall = {{520, 2}, recorded_.Values("selectors/tall")};
  Expect(Must(Inattention(tall, 100)).values, "selectors/tall_100");
  Expect(Must(Inattention(tall, 505)).values, "selectors/tall_505");
  Expect(Must(Inattention(tall, std::nullopt)).values, "selectors/tall_all");
}

TEST_P(LabelLayers, AttentionAndTheClassifierMatch) {
  ExpectAttention(LinearAttention{{Get("label_embeddings", kLabels)}}, "linear");
  ExpectAttention(PlantedAttention{Transposed(Get("table", 30))}, "planted");
  ExpectAttention(DifferentiablePlantedAttention{{Get("token_factors", 30)},
                                                 {Get("label_factors", kLabels)},
                                                 {Get("token_bias", 30)},
                                                 {Get("label_bias", kLabels)}},
                  "differentiable");
  Expect(Values(LinComb(View(PaddedText().states))), "sum");
  const ElemWiseLin layer = {Get("elementwise/weight", kLabels),
                             recorded_.Values("elementwise/bias")[0]};
  Expect(Values(layer(Get("label_embeddings", kLabels), AllIds(kLabels))), "elementwise/y");
}

TEST_P(LabelLayers, LinBnDropMatchesInEachOrder) {
  const auto tanh = [](float x) { return std::tanh(x); };
  const auto make = [&](const LinBnDrop<float>::Options& options) {
    return Must(LinBnDrop<float>::Create(options, random_));
  };
  ExpectBlock("norm_first", make({.inputs = 4, .outputs = 3, .activation = tanh}), {5, 4});
  ExpectBlock("lin_first", make({.inputs = 4, .outputs = 3, .activation = tanh, .lin_first = true}),
              {5, 4});
  ExpectBlock("no_norm", make({.inputs = 4, .outputs = 3, .bn = false}), {5, 4});
  ExpectBlock("no_linear", make({.inputs = 4, .ln = false, .activation = tanh}), {5, 4});
  ExpectBlock("deep", make({4, 3}), {2, 4, 4});
  ExpectBlock("flat", Must(LinBnDrop<float>::CreateFlat({4, 3}, random_)), {2, 4, 4});
  EXPECT_THAT(LinBnDrop<float>::Create({.inputs = 4, .ln = false, .lin_first = true}, random_),
              FailsWith("lin_first"));
  EXPECT_THAT(make({4, 3})({{1, 5}, std::vector<float>(5)}), FailsWith("5 channels, not 4"));
}

TEST_P(LabelLayers, ProductsOfAwkwardSizesMatchEigen) {
  for (const auto [rows, depth, columns] : {std::array{1, 1, 1}, {7, 700, 33}, {13, 5, 330}}) {
    const Matrix a = Matrix::Random(rows, depth);
    const Matrix b = Matrix::Random(depth, columns);
    EXPECT_LT(RelativeError(Values(Product(View(a), View(b))), Values(Matrix(a.lazyProduct(b)))),
              2e-6);
  }
}

PLUME_ON_EACH_INSTRUCTION_SET(LabelLayers);

TEST(Selectors, KeepOneMoreThanKAndAllTies) {
  const auto keep = [](const std::vector<double>& values) {
    return Must(Inattention<double>({{values.size()}, values}, 1)).values;
  };
  EXPECT_THAT(keep({3, 9, 1, 7}), ElementsAre(0, 9, 0, 7));
  EXPECT_THAT(keep({7, 9, 1, 7}), ElementsAre(7, 9, 0, 7));
  EXPECT_THAT(keep({-4, -2, -3}), ElementsAre(0, -2, -3));
  EXPECT_THAT(Inattention<double>({{2}, {1, NAN}}, 0), FailsWith("NaN"));
  EXPECT_THAT(Inattention<double>({{1}, {1}}, 0, {.sort_axis = 1}), FailsWith("no axis 1"));
  EXPECT_THAT(TopKMax<double>({{1, 1, 1}, {1}}, 0, 2), FailsWith("axis 1"));
}

TEST(RandomLayers, HaveTheirStatedDistributions) {
  Random random(1);
  const Matrix weight = Embedding::TruncatedNormal(100, 100, random, 0.5).weight;
  EXPECT_LT(weight.cwiseAbs().maxCoeff(), 1);
  EXPECT_NEAR(weight.norm() / 100, 0.5 * 0.865, 0.01);

  Matrix ones = Matrix::Ones(100, 100);
  Dropout(Values(ones), 0.25, random);
  EXPECT_NEAR((ones.array() == 0).count(), 2500, 150);
  EXPECT_FLOAT_EQ(ones.maxCoeff(), 4.0F / 3);
}

TEST(Metrics, AreasMatchScikitLearnWithTies) {
  const Recorded recorded("label_outputs");
  const std::vector<float> scores = recorded.Values("metrics/scores");
  const auto truth = recorded.Values<uint8_t>("metrics/truth");
  std::vector<ScoredProtein> proteins(40);
  for (size_t i = 0; i < scores.size(); ++i) {
    proteins[i / 6].probabilities.push_back(scores[i]);
    if (truth[i] != 0) proteins[i / 6].labels.push_back(i % 6);
  }
  EXPECT_NEAR(MeasureLabels(proteins).micro_aupr, recorded.Values("metrics/areas")[0], 1e-6);
  EXPECT_NEAR(MeasureLabels(proteins).macro_aupr, recorded.Values("metrics/areas")[1], 1e-6);
}

TEST(Metrics, FmaxIsPerProteinAndCountsUnknownLabelsAsMissed) {
  // From 0.31 to 0.9 only the first protein has a prediction: precision 1, recall (1/2 + 0) / 2.
  // Up to 0.3 both labels are predicted for both: precision 1/2, recall (1/2 + 1) / 2.
  const LabelMetrics metrics = MeasureLabels({{{0.9, 0.3}, {0, 2}}, {{0.3, 0.3}, {1}}});
  EXPECT_NEAR(metrics.fmax, 0.6, 1e-9);
  EXPECT_NEAR(metrics.macro_aupr, (1 + 0.5 + 0) / 3, 1e-9);
}

}  // namespace
}  // namespace plume

#include "core/tasks/labels/label_head.h"

#include <cmath>

#include "absl/strings/str_replace.h"
#include "core/tasks/labels/kmers.h"
#include "core/tasks/labels/parameters.h"
#include "core/tasks/labels/state_cache.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ElementsAre;

constexpr size_t kWidth = 5;
constexpr size_t kLabels = 200;

class EachScorer : public testing::TestWithParam<std::pair<size_t, std::optional<size_t>>> {
 protected:
  EachScorer() {
    const size_t kmers = KmerCount(head_.kmer);
    const std::array<Scorer, 3> scorers = {
        LinearAttention{{Noise(kLabels, kWidth)}}, PlantedAttention{Noise(kLabels, kmers)},
        DifferentiablePlantedAttention{
            {Noise(kmers, 2)}, {Noise(kLabels, 2)}, {Noise(kmers, 1)}, {Noise(kLabels, 1)}}};
    head_.classifier = {{scorers[GetParam().first], GetParam().second},
                        {Noise(kLabels, kWidth)},
                        {Noise(kLabels, 1)}};
    head_.input_norm.running_mean = Noise(1, kWidth);
    for (size_t i = 0; i < kLabels; ++i) head_.labels.push_back(absl::StrCat("label ", i));
  }

  Matrix Noise(size_t rows, size_t columns) {
    return Embedding::TruncatedNormal(rows, columns, random_, 0.7).weight;
  }

  Random random_{2};
  LabelHead head_ = {.thresholds = std::vector<float>(kLabels, 0.6),
                     .input_norm = BatchNorm(kWidth)};
  std::string residues_ = RandomProtein(12, 1);
  Matrix states_ = Noise(12, kWidth);
  ThreadPool pool_{3};
};

TEST_P(EachScorer, GradientsMatchFiniteDifferences) {
  const Text text = head_.Prepare(states_, residues_);
  const std::vector<uint32_t> labels = {0, 1, 2};
  const std::vector<Target> targets = {{true}, {false, 2}, {false}};
  const auto loss = [&] {
    const Eigen::VectorXf logits = head_.classifier.Logits(text, labels);
    double sum = 0;
    for (size_t i = 0; i < labels.size(); ++i) {
      sum += targets[i].weight *
             std::log1p(std::exp(targets[i].present ? -1.0 * logits[i] : logits[i]));
    }
    return sum;
  };
  const std::vector<Parameter> parameters = ParametersOf(head_.classifier);
  Gradients gradients = ZeroGradients(parameters, labels.size());
  EXPECT_NEAR(AddGradients(head_.classifier, text, labels, targets, gradients), loss(), 1e-4);
  for (size_t p = 0; p < parameters.size(); ++p) {
    for (size_t i = 0; i < gradients[p].size(); ++i) {
      constexpr float kStep = 2e-3;
      float& value = Values(*parameters[p].values)[i];
      const float original = value;
      value = original + kStep;
      const double above = loss();
      value = original - kStep;
      const double below = loss();
      value = original;
      ASSERT_NEAR(Values(gradients[p])[i], (above - below) / (2 * kStep), 2e-3)
          << parameters[p].name << i;
    }
  }
}

TEST_P(EachScorer, TilesAndSavingChangeNoBit) {
  const std::filesystem::path folder = NewFolder() / "head";
  ASSERT_THAT(SaveHead(head_.ToStored(), folder), IsOk());
  const LabelHead loaded = Must(LabelHead::FromStored(Must(LoadHead(folder))));
  EXPECT_EQ(loaded.classifier.attention.scorer.index(), GetParam().first);

  const Text text = head_.Prepare(states_, residues_);
  const Eigen::VectorXf logits = head_.classifier.Logits(text, AllIds(kLabels));
  const Matrix weights = Must(head_.classifier.attention(text)).weights;
  const Annotations found =
      Must(loaded.Annotate(loaded.Prepare(states_, residues_), {.attention = true}, pool_));
  ASSERT_EQ(found.labels.size(), (logits.unaryExpr(&Sigmoid).array() >= 0.6F).count());
  for (size_t i = 0; i < found.labels.size(); ++i) {
    const auto& [id, probability, residues] = found.labels[i];
    EXPECT_EQ(probability, Sigmoid(logits[id]));
    EXPECT_LE(probability, found.labels[i == 0 ? 0 : i - 1].probability);
    EXPECT_EQ(weights(residues.at(0), id), weights.col(id).maxCoeff());
    EXPECT_TRUE(found.attention.row(i).transpose() == weights.col(id));
  }
}

TEST_P(EachScorer, ADamagedHeadIsRefused) {
  for (const auto& [name, values] : head_.ToStored().tensors) {
    StoredHead stored = head_.ToStored();
    stored.tensors[name] = Noise(values.rows() + 1, values.cols());
    EXPECT_THAT(LabelHead::FromStored(stored), FailsWith(name));
  }
  const std::filesystem::path folder = NewFolder();
  ASSERT_THAT(SaveHead(head_.ToStored(), folder), IsOk());
  const std::string text = ReadFile(folder / "head.json");
  WriteFile(folder / "head.json", absl::StrReplaceAll(text, {{"version\": 1", "version\": 2"}}));
  EXPECT_THAT(LoadHead(folder), FailsWith("format_version"));
  WriteFile(folder / "notes.txt", "mine");
  EXPECT_THAT(SaveHead(head_.ToStored(), folder), FailsWith("notes.txt"));
}

INSTANTIATE_TEST_SUITE_P(Of, EachScorer,
                         testing::Values(std::pair(0, std::nullopt), std::pair(0, 4),
                                         std::pair(1, std::nullopt), std::pair(2, std::nullopt),
                                         std::pair(2, 4)));

TEST(Kmers, ATableHoldsTheInformationOfKmersThatSpeakForALabel) {
  EXPECT_THAT(KmerIds("ACDXC", 3), ElementsAre(8000, 22, 8000, 8000, 8000));
  const std::vector<LabelledProtein> proteins = {{"AC", {0}}, {"AE", {0}}, {"DE", {}}, {"DE", {}}};
  const Matrix table =
      MutualInformation(std::array{&proteins[0], &proteins[1], &proteins[2], &proteins[3]}, 1, 1);
  // A tells all, which is ln 2, and C tells 1.5 ln 2 - 0.75 ln 3. D and E speak against the label.
  EXPECT_THAT(Values(table).first(4),
              ElementsAre(1, testing::FloatNear(1.5 - 0.75 * std::log2(3), 1e-6), 0, 0));
  Random random(1);
  const Text text(Matrix::Zero(2, 1), {0, 1});
  EXPECT_LT(
      RelativeError(Values(Factorise(table, 4, random)(text, AllIds(1))), Values(table).first(2)),
      1e-5);
}

TEST(StateCache, ContinuesItsOwnFileAndLeavesOthersAlone) {
  const std::filesystem::path path = NewFolder() / "cache";
  const auto open = [&](const char* fingerprint) {
    return StateCache::Open(path, true, fingerprint, {2, 3}, 4);
  };
  const Matrix states = Matrix::Constant(2, 4, 0.5);
  ASSERT_THAT(Must(open("a")).Append(states), IsOk());
  std::filesystem::resize_file(path, std::filesystem::file_size(path) + 5);
  {
    StateCache cache = Must(open("a"));
    ASSERT_EQ(cache.size(), 1);
    ASSERT_THAT(cache.Append(Matrix::Ones(3, 4)), IsOk());
    EXPECT_TRUE(Must(cache.Read(0)) == states && Must(cache.Read(1)).isOnes());
  }
  EXPECT_EQ(Must(open("b")).size(), 0);
  WriteFile(path, "my table");
  EXPECT_THAT(open("a"), FailsWith("not a cache"));
  EXPECT_EQ(ReadFile(path), "my table");
}

}  // namespace
}  // namespace plume

#include <cmath>
#include <random>

#include "core/backend/cpu/self_attention.h"
#include "core/contacts/attention_contact_prediction.h"
#include "core/tasks/contacts/contact_regression.h"
#include "core/tasks/contacts/true_contacts.h"
#include "tests/support/support.h"

namespace plume {
namespace {

// One layer's attention, as the encoder extracts its features and as whole maps for the library
// call.
TEST(ContactFeatures, AndTheirGradientsAreThoseOfAttentionContactPrediction) {
  constexpr size_t kTokens = 70, kHeads = 3, kHeadWidth = 4;
  const Matrix projected = 2 * Matrix::Random(kTokens, 3 * kHeads * kHeadWidth);
  std::vector<ResiduePair> pairs;
  for (uint32_t i = 0; i + 8 < kTokens; ++i) pairs.push_back({i, i + 6 + i % (62 - i)});
  ContactExamples examples = {Matrix(kHeads, pairs.size()),
                              (Eigen::ArrayXf::Random(pairs.size()) > 0).cast<float>(),
                              2 + Eigen::ArrayXf::Random(pairs.size())};
  std::array<PackedSequence, 1> sequence = {{{.first_row = 0,
                                              .tokens = kTokens,
                                              .feature_pairs = pairs,
                                              .features = View(examples.features)}}};
  ThreadPool pool(2);
  Matrix out(kTokens, kHeads * kHeadWidth);
  SelfAttention(kHeads, kHeadWidth, {}, pool).Apply(View(projected), sequence, {}, View(out));

  Tensor<double, 5> maps = {{1, 1, kHeads, kTokens, kTokens}};
  for (size_t h = 0; h < kHeads; ++h) {
    const auto part = [&](size_t n) {
      return projected.middleCols((n * kHeads + h) * kHeadWidth, kHeadWidth);
    };
    const Matrix powers = (part(0).lazyProduct(part(1).transpose()) / 2).array().exp();
    for (size_t i = 0; i < kTokens; ++i) {
      for (size_t j = 0; j < kTokens; ++j) maps(0, 0, h, i, j) = powers(i, j) / powers.row(i).sum();
    }
  }
  Tensor<int64_t, 2> tokens = {{1, kTokens}, std::vector<int64_t>(kTokens, 5)};
  tokens.values.front() = tokens.values.back() = 0;
  const Tensor<uint8_t, 2> mask = {{1, kTokens}, std::vector<uint8_t>(kTokens, 1)};
  const Tensor<double, 1> weight = {{kHeads}, {3, 0, -5}};
  const ContactInputs<double> inputs = {maps.view(), tokens.view(), mask.view(), weight.view(), -1};
  auto expected = Must(AttentionContactPrediction(inputs));

  Tensor<double, 3> for_logits = {{1, kTokens, kTokens}};
  for (size_t n = 0; n < pairs.size(); ++n) {
    const auto [i, j] = pairs[n];
    for (size_t h = 0; h < kHeads; ++h)
      ASSERT_NEAR(examples.features(h, n), expected.features(0, i + 1, j + 1, h), 1e-6);
    for_logits(0, i + 1, j + 1) =
        examples.weights[n] * (expected.probabilities(0, i + 1, j + 1) - examples.touching[n]);
  }
  auto gradients = Must(AttentionContactPredictionBackward(inputs, {.logits = for_logits.view()}));
  gradients.weight.values.push_back(gradients.bias);
  const Eigen::VectorXd ours = ContactGradient({&examples, 1}, {{3, 0, -5}, -1}, pool);
  for (size_t c = 0; c <= kHeads; ++c) EXPECT_NEAR(ours[c], gradients.weight.values[c], 1e-4);
}

// At the minimum a weight's gradient cancels its penalty, or is too small to move it from 0.
TEST(ContactRegression, MeetsTheConditionsOfTheMinimumOnAnyNumberOfThreads) {
  constexpr double kL1 = 40;
  std::vector<ContactExamples> examples(2);
  for (ContactExamples& protein : examples) {
    protein.features = Matrix::Random(12, 3000);
    protein.features.row(1) += protein.features.row(0);
    const Eigen::ArrayXf logits =
        (3 * protein.features.row(0) - 2 * protein.features.row(5)).array() - 2;
    protein.touching =
        ((Eigen::ArrayXf::Random(3000) + 1) / 2 < 1 / (1 + (-logits).exp())).cast<float>();
    protein.weights.setOnes(3000);
  }
  ThreadPool one(1), three(3);
  const ContactHead head = FitContactHead(examples, kL1, three);
  EXPECT_EQ(head.weights, FitContactHead(examples, kL1, one).weights);
  EXPECT_GE(std::ranges::count(head.weights, 0), 7);
  const Eigen::VectorXd gradient = ContactGradient(examples, head, one);
  EXPECT_NEAR(gradient[12], 0, 0.05);
  for (size_t c = 0; c < 12; ++c) {
    const float weight = head.weights[c];
    EXPECT_NEAR(gradient[c], weight == 0 ? 0 : std::copysign(kL1, -weight),
                weight == 0 ? kL1 : 0.05)
        << c;
  }
}

TEST(TrueContacts, RanksObservedPairsOfARange) {
  // Identical residues at these places along x, one of them unobserved.
  std::vector<float> backbone;
  for (const float x : {0.0F, 50.0F, 7.9F, 8.1F, NAN})
    backbone.insert(backbone.end(), {x, 1, 0, x, 0, 0, x, 0, 1});
  const TrueContacts truth(backbone);
  EXPECT_EQ(truth.observed_count(), 4);
  std::vector<float> map(25, 0.1F);
  map[4] = 0.99F;
  map[2] = 0.9F;
  map[3] = 0.8F;
  EXPECT_EQ(truth.Precision(map, 2, 9, 1), 1);
  EXPECT_EQ(truth.Precision(map, 2, 9, 2), 0.5);
  EXPECT_EQ(truth.Precision(map, 3, 3, 2), 0);
  EXPECT_EQ(truth.Precision(map, 4, 9, 2), std::nullopt);
}

}  // namespace
}  // namespace plume

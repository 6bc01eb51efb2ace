#include "core/contacts/attention_contact_prediction.h"

#include <cmath>
#include <numeric>

#include "tests/support/support.h"

namespace plume {
namespace {

using testing::Each;

constexpr size_t kBatch = 3;
constexpr size_t kTokens = 7;
constexpr size_t kChannels = 6;

// The recorded batch has padding, an absent token, an inner <cls>, a map of zeros, and an example
// with no residue.
template <typename Real>
class ContactPrediction : public testing::Test {
 protected:
  template <size_t kRank>
  Tensor<Real, kRank> Load(const std::string& name, const Shape<kRank>& shape) const {
    const std::vector<double> values = recorded_.Values<double>(name);
    return {shape, {values.begin(), values.end()}};
  }

  ContactInputs<Real> Inputs() const {
    return {.attention = attention_.view(),
            .tokens = {tokens_.data(), {kBatch, kTokens}},
            .token_mask = {mask_.data(), {kBatch, kTokens}},
            .weight = weight_.view(),
            .bias = bias_};
  }

  ContactOutputGradients<Real> Upstream() const {
    return {for_features_.view(), for_logits_.view(), for_probabilities_.view()};
  }

  void ExpectRecorded(const std::vector<Real>& actual, const std::string& name) const {
    const std::vector<double> expected = recorded_.Values<double>(name);
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      // Values are near 1, and the inputs were rounded to Real. Zeros must be exact.
      const double tolerance = expected[i] == 0 ? 0 : 50 * std::numeric_limits<Real>::epsilon();
      ASSERT_NEAR(actual[i], expected[i], tolerance) << name << " " << i;
    }
  }

  Recorded recorded_{"contact_gradients"};
  Tensor<Real, 5> attention_ = Load<5>("attention", {kBatch, 2, 3, kTokens, kTokens});
  std::vector<int64_t> tokens_ = recorded_.Values<int64_t>("tokens");
  std::vector<uint8_t> mask_ = recorded_.Values<uint8_t>("token_mask");
  Tensor<Real, 1> weight_ = Load<1>("weight", {kChannels});
  Real bias_ = recorded_.Values<double>("bias")[0];
  Tensor<Real, 4> for_features_ = Load<4>("for_features", {kBatch, kTokens, kTokens, kChannels});
  Tensor<Real, 3> for_logits_ = Load<3>("for_logits", {kBatch, kTokens, kTokens});
  Tensor<Real, 3> for_probabilities_ = Load<3>("for_probabilities", {kBatch, kTokens, kTokens});
};

using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(ContactPrediction, Reals);

TYPED_TEST(ContactPrediction, MatchesPyTorchAndLeavesItsInputs) {
  const auto before = this->attention_.values;
  const auto out = Must(AttentionContactPrediction(this->Inputs()));
  this->ExpectRecorded(out.features.values, "features");
  this->ExpectRecorded(out.logits.values, "logits");
  this->ExpectRecorded(out.probabilities.values, "probabilities");
  EXPECT_EQ(out.pair_mask.values, this->recorded_.template Values<uint8_t>("pair_mask"));
  EXPECT_EQ(this->attention_.values, before);

  const auto lean = Must(AttentionContactPrediction(this->Inputs(), /*with_features=*/false));
  EXPECT_TRUE(lean.features.values.empty());
  EXPECT_EQ(lean.probabilities.values, out.probabilities.values);
}

TYPED_TEST(ContactPrediction, GradientsMatchAutograd) {
  const auto out = Must(AttentionContactPredictionBackward(this->Inputs(), this->Upstream()));
  this->ExpectRecorded(out.attention.values, "for_attention");
  this->ExpectRecorded(out.weight.values, "for_weight");
  this->ExpectRecorded({out.bias}, "for_bias");
}

TYPED_TEST(ContactPrediction, ReadsStridedViews) {
  // Backwards, and with a value that would be refused between each two.
  std::vector<TypeParam> spread;
  for (const TypeParam value : this->attention_.values) spread.insert(spread.begin(), {-1, value});
  auto inputs = this->Inputs();
  inputs.attention.data = &spread.back();
  for (ptrdiff_t& stride : inputs.attention.strides) stride *= -2;
  this->ExpectRecorded(Must(AttentionContactPrediction(inputs)).features.values, "features");
  this->ExpectRecorded(
      Must(AttentionContactPredictionBackward(inputs, this->Upstream())).attention.values,
      "for_attention");
}

TYPED_TEST(ContactPrediction, HasNoEpsilon) {
  const auto plain = Must(AttentionContactPrediction(this->Inputs())).features.values;
  const int exponent = std::numeric_limits<TypeParam>::min_exponent * 3 / 4;
  for (TypeParam& value : this->attention_.values) value = std::ldexp(value, exponent);
  auto tiny = Must(AttentionContactPrediction(this->Inputs())).features.values;
  for (TypeParam& value : tiny) value = std::ldexp(value, -exponent);
  EXPECT_EQ(tiny, plain);
}

TYPED_TEST(ContactPrediction, WithoutSpecialIdsEveryPresentTokenCounts) {
  auto inputs = this->Inputs();
  inputs.special_ids = {};
  const auto pairs = Must(AttentionContactPrediction(inputs)).pair_mask.values;
  EXPECT_EQ(std::ranges::count(pairs, 1), 6 * 6 + 6 * 6 + 2 * 2);
}

TYPED_TEST(ContactPrediction, WithNoValidTokenEverythingIsZeroDespiteTheBias) {
  std::ranges::fill(this->mask_, 0);
  const auto out = Must(AttentionContactPrediction(this->Inputs()));
  EXPECT_THAT(out.logits.values, Each(0));
  EXPECT_THAT(out.probabilities.values, Each(0));
  EXPECT_EQ(Must(AttentionContactPredictionBackward(this->Inputs(), this->Upstream())).bias, 0);
}

TYPED_TEST(ContactPrediction, RefusesBadInputByName) {
  auto inputs = this->Inputs();
  inputs.weight.shape = {5};
  EXPECT_THAT(AttentionContactPrediction(inputs),
              FailsWith("weight has shape [5] but must be [6]"));
  inputs = this->Inputs();
  inputs.token_mask.shape = {kBatch, 6};
  EXPECT_THAT(AttentionContactPrediction(inputs), FailsWith("token_mask"));
  auto upstream = this->Upstream();
  upstream.logits = TensorView<TypeParam, 3>{};
  EXPECT_THAT(AttentionContactPredictionBackward(this->Inputs(), upstream), FailsWith("logits"));

  for (const TypeParam bad : {-1e-9F, NAN, INFINITY}) {
    this->attention_(1, 0, 2, 3, 4) = bad;
    EXPECT_THAT(AttentionContactPrediction(this->Inputs()), FailsWith("attention[1, 0, 2, 3, 4]"));
  }
  std::ranges::fill(this->attention_.values, 0);
  this->attention_(0, 0, 0, 1, 1) = std::numeric_limits<TypeParam>::max();
  this->attention_(0, 0, 0, 2, 2) = std::numeric_limits<TypeParam>::max();
  this->weight_(0) = 4;
  EXPECT_THAT(AttentionContactPrediction(this->Inputs()), FailsWith("finite"));
}

using ContactGradients = ContactPrediction<double>;

TEST_F(ContactGradients, MatchFiniteDifferences) {
  const auto loss = [&] {
    const auto out = Must(AttentionContactPrediction(Inputs()));
    const auto dot = [](const auto& a, const auto& b) {
      return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
    };
    return dot(out.features, for_features_) + dot(out.logits, for_logits_) +
           dot(out.probabilities, for_probabilities_);
  };
  const auto expect_slope = [&](double& value, double slope) {
    constexpr double kStep = 1e-6;
    if (value == 0) return;  // The map of zeros, which cannot step down.
    const double centre = value;
    value = centre + kStep;
    const double above = loss();
    value = centre - kStep;
    EXPECT_NEAR((above - loss()) / (2 * kStep), slope, 1e-7);
    value = centre;
  };
  const auto out = Must(AttentionContactPredictionBackward(Inputs(), Upstream()));
  for (size_t i = 0; i < attention_.values.size(); ++i) {
    expect_slope(attention_.values[i], out.attention.values[i]);
  }
  for (size_t c = 0; c < kChannels; ++c) expect_slope(weight_(c), out.weight.values[c]);
  expect_slope(bias_, out.bias);
}

}  // namespace
}  // namespace plume

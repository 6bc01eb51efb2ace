#include "core/contacts/attention_contact_prediction.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace plume {
namespace {

// Over one example's valid tokens only, which is what masks both ends of a pair before any sum.
using Plane = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <size_t kRank>
absl::Status CheckShape(const char* name, const Shape<kRank>& shape, const Shape<kRank>& wanted) {
  if (shape == wanted) return absl::OkStatus();
  return InvalidArgument(name, " has shape [", absl::StrJoin(shape, ", "), "] but must be [",
                         absl::StrJoin(wanted, ", "), "]");
}

template <typename Real>
absl::Status CheckMap(const TensorView<Real, 5>& attention, size_t b, size_t a, size_t h) {
  for (size_t i = 0; i < attention.shape[3]; ++i) {
    for (size_t j = 0; j < attention.shape[4]; ++j) {
      const Real value = attention(b, a, h, i, j);
      if (std::isfinite(value) && value >= 0) continue;
      return InvalidArgument("attention[", absl::StrJoin({b, a, h, i, j}, ", "), "] is ", value,
                             " but must be finite and not negative");
    }
  }
  return absl::OkStatus();
}

template <typename Real>
absl::Status Validate(const ContactInputs<Real>& inputs) {
  const auto [batch, layers, heads, tokens, keys] = inputs.attention.shape;
  PLUME_RETURN_IF_ERROR(
      CheckShape("attention", inputs.attention.shape, {batch, layers, heads, tokens, tokens}));
  PLUME_RETURN_IF_ERROR(CheckShape("tokens", inputs.tokens.shape, {batch, tokens}));
  PLUME_RETURN_IF_ERROR(CheckShape("token_mask", inputs.token_mask.shape, {batch, tokens}));
  PLUME_RETURN_IF_ERROR(CheckShape("weight", inputs.weight.shape, {layers * heads}));
  if (!std::isfinite(inputs.bias)) return InvalidArgument("bias must be finite");
  for (size_t c = 0; c < layers * heads; ++c) {
    if (!std::isfinite(inputs.weight(c))) return InvalidArgument("weight[", c, "] must be finite");
    for (size_t b = 0; b < batch; ++b) {
      PLUME_RETURN_IF_ERROR(CheckMap(inputs.attention, b, c / heads, c % heads));
    }
  }
  return absl::OkStatus();
}

template <typename Values>
absl::Status CheckFinite(const char* name, const Values& values) {
  if (std::ranges::all_of(values, [](auto value) { return std::isfinite(value); })) {
    return absl::OkStatus();
  }
  return absl::OutOfRangeError(
      absl::StrCat(name, " would not be finite in this precision; scale the inputs down"));
}

// One channel of one example.
struct Channel {
  Plane feature;
  Eigen::VectorXd shares;  // r / Z, or empty if Z is 0.
};

template <typename Real>
class Example {
 public:
  Example(const ContactInputs<Real>& inputs, size_t b) : inputs_(inputs), b_(b) {
    for (size_t t = 0; t < inputs.tokens.shape[1]; ++t) {
      const bool special = std::ranges::count(inputs.special_ids, inputs.tokens(b, t)) > 0;
      if (inputs.token_mask(b, t) != 0 && !special) valid_.push_back(t);
    }
  }

  // plane(i, j) = value(token i, token j)
  template <typename Value>
  Plane Gather(const Value& value) const {
    return Plane::NullaryExpr(valid_.size(), valid_.size(), [&](Eigen::Index i, Eigen::Index j) {
      return static_cast<double>(value(valid_[i], valid_[j]));
    });
  }

  // place(token i, token j) = plane(i, j)
  template <typename Place>
  void Scatter(const Plane& plane, const Place& place) const {
    for (size_t i = 0; i < valid_.size(); ++i) {
      for (size_t j = 0; j < valid_.size(); ++j) place(valid_[i], valid_[j]) = plane(i, j);
    }
  }

  Plane Constant(double value) const {
    return Plane::Constant(valid_.size(), valid_.size(), value);
  }

  Channel Correct(size_t c) const {
    const size_t heads = inputs_.attention.shape[2];
    const Plane map = Gather(
        [&](size_t i, size_t j) { return inputs_.attention(b_, c / heads, c % heads, i, j); });
    const Plane symmetric = map + map.transpose();
    const Eigen::VectorXd row_sums = symmetric.rowwise().sum();
    const double total = row_sums.sum();
    if (total == 0) return {.feature = Constant(0)};
    if (std::isinf(total)) return {.feature = Constant(total)};  // Reported as an overflow.
    // Dividing first keeps r r^T from leaving the range of a double.
    const Eigen::VectorXd shares = row_sums / total;
    const Plane feature = symmetric - row_sums * shares.transpose();
    return {feature.selfadjointView<Eigen::Upper>(), shares};
  }

  // Calls visit(c, feature) for each channel on the way.
  template <typename Visit>
  absl::StatusOr<Plane> Logits(const Visit& visit) const {
    Plane logits = Constant(inputs_.bias);
    for (size_t c = 0; c < inputs_.weight.shape[0]; ++c) {
      PLUME_RETURN_IF_ERROR(inputs_.still_waiting());
      const Plane feature = Correct(c).feature;
      logits += static_cast<double>(inputs_.weight(c)) * feature;
      visit(c, feature);
    }
    return logits;
  }

 private:
  const ContactInputs<Real>& inputs_;
  size_t b_;
  std::vector<size_t> valid_;
};

Plane Sigmoid(const Plane& logits) {
  return logits.unaryExpr([](double logit) { return 1 / (1 + std::exp(-logit)); });
}

// From the gradient G for a feature to that for its map. With n = r / Z, row sum i gets
// n^T G n - ((G + G^T) n)_i, which it passes to its whole row of S; and S = M + M^T.
Plane MapGradient(const Plane& for_feature, const Eigen::VectorXd& shares) {
  const Plane both_ways = for_feature + for_feature.transpose();
  const Eigen::VectorXd pull = both_ways * shares;
  const Eigen::VectorXd for_row_sums = shares.dot(pull) / 2 - pull.array();
  return (both_ways.colwise() + for_row_sums).rowwise() + for_row_sums.transpose();
}

template <typename Real>
absl::StatusOr<Plane> LogitGradient(const Example<Real>& example, size_t b,
                                    const ContactOutputGradients<Real>& upstream) {
  const auto gather = [&](const TensorView<Real, 3>& gradient) {
    return example.Gather([&](size_t i, size_t j) { return gradient(b, i, j); });
  };
  Plane gradient = upstream.logits ? gather(*upstream.logits) : example.Constant(0);
  if (upstream.probabilities) {
    PLUME_ASSIGN_OR_RETURN(const Plane logits,
                           example.Logits([](size_t /*c*/, const Plane& /*feature*/) {}));
    gradient += gather(*upstream.probabilities)
                    .cwiseProduct(Sigmoid(logits))
                    .cwiseProduct(Sigmoid(-logits));
  }
  return gradient;
}

}  // namespace

template <typename Real>
absl::StatusOr<ContactOutputs<Real>> AttentionContactPrediction(const ContactInputs<Real>& inputs,
                                                                bool with_features) {
  PLUME_RETURN_IF_ERROR(Validate(inputs));
  const auto [batch, tokens] = inputs.tokens.shape;
  const Shape<3> pairs = {batch, tokens, tokens};
  ContactOutputs<Real> out = {.logits = {pairs}, .probabilities = {pairs}, .pair_mask = {pairs}};
  if (with_features) out.features = {{batch, tokens, tokens, inputs.weight.shape[0]}};

  for (size_t b = 0; b < batch; ++b) {
    const Example<Real> example(inputs, b);
    const auto write = [&](const Plane& plane, auto& tensor, auto... channel) {
      example.Scatter(plane,
                      [&](size_t i, size_t j) -> auto& { return tensor(b, i, j, channel...); });
    };
    const auto keep_feature = [&](size_t c, const Plane& feature) {
      if (with_features) write(feature, out.features, c);
    };
    PLUME_ASSIGN_OR_RETURN(const Plane logits, example.Logits(keep_feature));
    write(logits, out.logits);
    write(Sigmoid(logits), out.probabilities);
    write(example.Constant(1), out.pair_mask);
  }
  PLUME_RETURN_IF_ERROR(CheckFinite("features", out.features.values));
  PLUME_RETURN_IF_ERROR(CheckFinite("logits", out.logits.values));
  return out;
}

template <typename Real>
absl::StatusOr<ContactInputGradients<Real>> AttentionContactPredictionBackward(
    const ContactInputs<Real>& inputs, const ContactOutputGradients<Real>& upstream) {
  PLUME_RETURN_IF_ERROR(Validate(inputs));
  const auto [batch, tokens] = inputs.tokens.shape;
  const size_t heads = inputs.attention.shape[2];
  const size_t channels = inputs.weight.shape[0];
  if (upstream.features) {
    PLUME_RETURN_IF_ERROR(CheckShape("the gradient for features", upstream.features->shape,
                                     {batch, tokens, tokens, channels}));
  }
  for (const auto& gradient : {upstream.logits, upstream.probabilities}) {
    if (!gradient) continue;
    PLUME_RETURN_IF_ERROR(CheckShape("the gradient for logits or probabilities", gradient->shape,
                                     {batch, tokens, tokens}));
  }

  ContactInputGradients<Real> out = {.attention = {inputs.attention.shape}};
  std::vector<double> for_weight(channels);
  double for_bias = 0;
  for (size_t b = 0; b < batch; ++b) {
    const Example<Real> example(inputs, b);
    PLUME_ASSIGN_OR_RETURN(const Plane for_logits, LogitGradient(example, b, upstream));
    for_bias += for_logits.sum();
    for (size_t c = 0; c < channels; ++c) {
      PLUME_RETURN_IF_ERROR(inputs.still_waiting());
      const Channel channel = example.Correct(c);
      for_weight[c] += for_logits.cwiseProduct(channel.feature).sum();
      if (channel.shares.size() == 0) continue;
      Plane for_feature = static_cast<double>(inputs.weight(c)) * for_logits;
      if (upstream.features) {
        for_feature +=
            example.Gather([&](size_t i, size_t j) { return (*upstream.features)(b, i, j, c); });
      }
      example.Scatter(MapGradient(for_feature, channel.shares), [&](size_t i, size_t j) -> Real& {
        return out.attention(b, c / heads, c % heads, i, j);
      });
    }
  }
  out.weight = {{channels}, {for_weight.begin(), for_weight.end()}};
  out.bias = static_cast<Real>(for_bias);
  PLUME_RETURN_IF_ERROR(CheckFinite("the gradient for attention", out.attention.values));
  PLUME_RETURN_IF_ERROR(CheckFinite("the gradient for weight", out.weight.values));
  PLUME_RETURN_IF_ERROR(CheckFinite("the gradient for bias", std::array{out.bias}));
  return out;
}

template absl::StatusOr<ContactOutputs<float>> AttentionContactPrediction(
    const ContactInputs<float>&, bool);
template absl::StatusOr<ContactOutputs<double>> AttentionContactPrediction(
    const ContactInputs<double>&, bool);
template absl::StatusOr<ContactInputGradients<float>> AttentionContactPredictionBackward(
    const ContactInputs<float>&, const ContactOutputGradients<float>&);
template absl::StatusOr<ContactInputGradients<double>> AttentionContactPredictionBackward(
    const ContactInputs<double>&, const ContactOutputGradients<double>&);

}  // namespace plume

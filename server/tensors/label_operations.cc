#include "server/tensors/label_operations.h"

#include "core/backend/cpu/kernels/product.h"
#include "core/base/status.h"
#include "core/tasks/labels/selectors.h"
#include "core/tasks/labels/xml_attention.h"

namespace plume {
namespace {

template <typename Real>
NdArray<Real> InputX(const TensorCall& call) {
  const std::span<const Real> values = call.Values<Real>("x");
  return {call.ShapeOf("x"), {values.begin(), values.end()}};
}

template <typename Real>
absl::Status SetY(TensorCall& call, const absl::StatusOr<NdArray<Real>>& y) {
  if (y.ok()) call.SetOutput("y", y->values);
  return y.status();
}

absl::StatusOr<std::optional<size_t>> Count(const TensorCall& call, const char* name) {
  const std::optional<int64_t> count = call.Integer(name);
  if (count.value_or(0) < 0) return InvalidArgument(name, " must not be negative");
  return std::optional<size_t>(count);
}

absl::StatusOr<SortAxes> AxesOf(const TensorCall& call) {
  PLUME_ASSIGN_OR_RETURN(const std::optional<size_t> size, Count(call, "sp_sz"));
  return SortAxes{call.Integer("sort_dim").value_or(0), call.Integer("sp_dim").value_or(0),
                  size.value_or(kDefaultSplitSize)};
}

template <typename Real>
absl::Status RunTopKMax(TensorCall& call) {
  PLUME_ASSIGN_OR_RETURN(const std::optional<size_t> k, Count(call, "k"));
  // xcube calls it `dim` here, and `sort_dim` in the others.
  const int64_t dim = call.Integer("dim").value_or(1);
  const int64_t axis = dim != 1 ? dim : call.Integer("sort_dim").value_or(1);
  return SetY(call, TopKMax(InputX<Real>(call), k, axis, call.still_waiting));
}

template <typename Real>
absl::Status RunInattention(TensorCall& call) {
  PLUME_ASSIGN_OR_RETURN(const std::optional<size_t> k, Count(call, "k"));
  PLUME_ASSIGN_OR_RETURN(const SortAxes axes, AxesOf(call));
  return SetY(call, Inattention(InputX<Real>(call), k, axes, call.still_waiting));
}

template <typename Real>
absl::Status RunSplitSort(TensorCall& call) {
  PLUME_ASSIGN_OR_RETURN(const SortAxes axes, AxesOf(call));
  return SetY(call, SplitSort(InputX<Real>(call), axes, call.Integer("descending").value_or(0) != 0,
                              call.still_waiting));
}

// Member `b` of a batch of matrices.
template <typename Real>
RowMajorView<const Real> Member(const TensorCall& call, const char* name, size_t b) {
  const auto batch = call.Input<Real, 3>(name);
  return {batch.data + b * batch.strides[0], batch.shape[1], batch.shape[2]};
}

template <typename Real>
absl::Status SetMember(TensorCall& call, const char* name, size_t b, const MatrixOf<Real>& values) {
  if (!values.allFinite()) return InvalidArgument("'", name, "' would not be finite");
  if (auto* all = call.Output<Real>(name))
    std::ranges::copy(Values(values), all + b * values.size());
  return absl::OkStatus();
}

template <typename Real>
absl::Status RunLinComb(TensorCall& call) {
  if (!call.Has("weights")) PLUME_RETURN_IF_ERROR(call.SetLength('M', 1));
  call.Output<Real>("y");  // An empty batch has an output too.
  const MatrixOf<Real> ones = MatrixOf<Real>::Ones(1, call.Length('T'));
  for (size_t b = 0; b < call.Length('B'); ++b) {
    const RowMajorView<const Real> weights =
        call.Has("weights") ? Member<Real>(call, "weights", b) : View(ones);
    PLUME_ASSIGN_OR_RETURN(const MatrixOf<Real> y,
                           LinComb(Member<Real>(call, "x", b), weights, call.still_waiting));
    PLUME_RETURN_IF_ERROR(SetMember(call, "y", b, y));
  }
  return absl::OkStatus();
}

template <typename Real>
absl::StatusOr<ScorerOf<Real>> ReadScorer(const TensorCall& call) {
  const auto has = [&](const char* name) { return call.Has(name); };
  const auto given = std::ranges::count_if(std::array{"label_embeddings", "table", "token_factors",
                                                      "label_factors", "token_bias", "label_bias"},
                                           has);
  if (given == 1 && has("label_embeddings"))
    return LinearAttentionOf<Real>{{call.AsMatrix<Real>("label_embeddings")}};
  if (given == 1 && has("table") && has("tokens"))
    return PlantedAttentionOf<Real>{Transposed(call.AsMatrix<Real>("table"))};
  if (given == 4 && !has("label_embeddings") && !has("table") && has("tokens")) {
    return DifferentiablePlantedAttentionOf<Real>{{call.AsMatrix<Real>("token_factors")},
                                                  {call.AsMatrix<Real>("label_factors")},
                                                  {call.AsMatrix<Real>("token_bias")},
                                                  {call.AsMatrix<Real>("label_bias")}};
  }
  return InvalidArgument(
      "give label_embeddings; or tokens and table; or tokens, token_factors, label_factors, "
      "token_bias and label_bias");
}

template <typename Real>
absl::StatusOr<TextOf<Real>> ReadText(const TensorCall& call, size_t b) {
  const size_t length = call.Length('T');
  const RowMajorView<const Real> states = Member<Real>(call, "states", b);
  TextOf<Real> text(MatrixOf<Real>::Map(states.data, states.rows, states.columns));
  if (call.Has("mask")) {
    const auto mask = call.Values<uint8_t>("mask").subspan(b * length, length);
    text.padding.assign(mask.begin(), mask.end());
  }
  if (call.Has("label_embeddings")) return text;
  for (const int64_t token : call.Values<int64_t>("tokens").subspan(b * length, length)) {
    if (token < 0 || token >= call.Length('V')) {
      return InvalidArgument("tokens[", b, "] has ", token, ", but there are ", call.Length('V'),
                             " ids");
    }
    text.tokens.push_back(token);
  }
  return text;
}

template <typename Real>
absl::Status RunXmlAttention(TensorCall& call) {
  XmlAttentionOf<Real> attention;
  PLUME_ASSIGN_OR_RETURN(attention.scorer, ReadScorer<Real>(call));
  PLUME_ASSIGN_OR_RETURN(attention.keep, Count(call, "k"));
  // These are held for one member whether or not they are asked for.
  constexpr size_t kMostValues = size_t{1} << 26;
  const size_t rank = call.Has("token_factors") ? call.Length('R') : 0;
  const size_t length = call.Length('T');
  if (call.Values<Real>("states").empty() || call.Length('C') == 0 || length * rank > kMostValues ||
      call.Length('C') * std::max(length, call.Length('D')) > kMostValues) {
    return InvalidArgument("no axis may be empty, and C x T, C x D and T x R must be at most ",
                           kMostValues);
  }
  for (const char* name : {"states", "label_embeddings", "table", "token_factors", "label_factors",
                           "token_bias", "label_bias"}) {
    const auto finite = [](Real value) { return std::abs(value) < 1e12; };
    if (call.Has(name) && !std::ranges::all_of(call.Values<Real>(name), finite)) {
      return InvalidArgument("'", name, "' has NaN, or a value past 1e12");
    }
  }
  for (size_t b = 0; b < call.Length('B'); ++b) {
    PLUME_ASSIGN_OR_RETURN(const TextOf<Real> text, ReadText<Real>(call, b));
    PLUME_ASSIGN_OR_RETURN(const auto result, attention(text, call.still_waiting));
    PLUME_RETURN_IF_ERROR(SetMember(call, "output", b, result.output));
    PLUME_RETURN_IF_ERROR(SetMember(call, "weights", b, result.weights));
    PLUME_RETURN_IF_ERROR(SetMember(call, "confidence", b, result.confidence));
  }
  return absl::OkStatus();
}

Signature Selector(const char* axes, std::vector<std::string> parameters) {
  return {.inputs = {{"x", kAnyFloat, axes}},
          .outputs = {{"y", kAnyFloat, axes}},
          .integer_parameters = std::move(parameters)};
}

}  // namespace

std::vector<TensorOperation> LabelOperations() {
  constexpr bool kOptional = true;
  return {
      {"xml_attention",
       {.inputs = {{"states", kAnyFloat, "BTD"},
                   {"mask", "BOOL", "BT", kOptional},
                   {"tokens", "INT64", "BT", kOptional},
                   {"label_embeddings", kAnyFloat, "CD", kOptional},
                   {"table", kAnyFloat, "VC", kOptional},
                   {"token_factors", kAnyFloat, "VR", kOptional},
                   {"label_factors", kAnyFloat, "CR", kOptional},
                   {"token_bias", kAnyFloat, "V", kOptional},
                   {"label_bias", kAnyFloat, "C", kOptional}},
        .outputs = {{"output", kAnyFloat, "BCD"},
                    {"weights", kAnyFloat, "BTC"},
                    {"confidence", kAnyFloat, "BC"}},
        .integer_parameters = {"k"}},
       RunXmlAttention<float>,
       RunXmlAttention<double>},
      {"topkmax", Selector("BTC", {"k", "dim", "sort_dim"}), RunTopKMax<float>, RunTopKMax<double>},
      {"inattention", Selector(kAnyAxes, {"k", "sort_dim", "sp_dim", "sp_sz"}),
       RunInattention<float>, RunInattention<double>},
      {"split_sort", Selector(kAnyAxes, {"sort_dim", "sp_dim", "sp_sz", "descending"}),
       RunSplitSort<float>, RunSplitSort<double>},
      {"lincomb",
       {.inputs = {{"x", kAnyFloat, "BTD"}, {"weights", kAnyFloat, "BMT", kOptional}},
        .outputs = {{"y", kAnyFloat, "BMD"}}},
       RunLinComb<float>,
       RunLinComb<double>},
  };
}

}  // namespace plume

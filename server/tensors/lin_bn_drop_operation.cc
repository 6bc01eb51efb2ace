#include <cmath>
#include <numbers>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/tasks/labels/lin_bn_drop.h"
#include "server/tensors/label_operations.h"

namespace plume {
namespace {

constexpr std::array kNormInputs = {"norm_weight", "norm_bias", "running_mean", "running_var"};

template <typename Real>
absl::StatusOr<std::function<Real(Real)>> ActivationOf(const std::string& name) {
  using Activation = std::function<Real(Real)>;
  if (name == "none") return Activation();
  if (name == "relu") return Activation([](Real x) { return std::max<Real>(x, 0); });
  if (name == "tanh") return Activation([](Real x) { return std::tanh(x); });
  if (name == "sigmoid") return Activation([](Real x) { return 1 / (1 + std::exp(-x)); });
  if (name == "gelu")
    return Activation([](Real x) { return x * std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2; });
  return InvalidArgument("act must be none, relu, tanh, sigmoid or gelu");
}

// Which parts it has follows from which tensors are given.
template <typename Real>
absl::StatusOr<LinBnDrop<Real>> ReadLayer(const TensorCall& call, Random& random) {
  const auto norm_inputs =
      std::ranges::count_if(kNormInputs, [&](const char* name) { return call.Has(name); });
  typename LinBnDrop<Real>::Options options = {
      .inputs = call.ShapeOf("x").back(),
      .bn = norm_inputs > 0,
      .ln = call.Has("weight"),
      .lin_first = call.Integer("lin_first").value_or(0) != 0};
  if ((options.bn && norm_inputs < kNormInputs.size()) ||
      call.Has("bias") != (options.ln && !options.bn)) {
    return InvalidArgument(
        "give all of norm_weight, norm_bias, running_mean and running_var or none, "
        "and a bias only, and always, with a weight and no norm");
  }
  if (options.ln) {
    options.inputs = call.Length('I');
    options.outputs = call.Length('O');
  }
  if (!absl::SimpleAtof(call.Parameter("p", "0"), &options.p))
    return InvalidArgument("p must be a number");
  PLUME_ASSIGN_OR_RETURN(options.activation, ActivationOf<Real>(call.Parameter("act", "none")));
  const auto create =
      call.Integer("flat").value_or(0) != 0 ? LinBnDrop<Real>::CreateFlat : LinBnDrop<Real>::Create;
  PLUME_ASSIGN_OR_RETURN(LinBnDrop<Real> layer, create(options, random));
  const auto row = [&](const char* name) -> MatrixOf<Real> {
    return call.AsMatrix<Real>(name).transpose();
  };
  if (options.ln) layer.weight = call.AsMatrix<Real>("weight");
  if (call.Has("bias")) layer.bias = row("bias");
  if (layer.norm) {
    layer.norm->gamma = row("norm_weight");
    layer.norm->beta = row("norm_bias");
    layer.norm->running_mean = row("running_mean");
    layer.norm->running_variance = row("running_var");
  }
  return layer;
}

template <typename Real>
absl::Status Run(TensorCall& call) {
  Random random(call.Integer("seed").value_or(0));
  PLUME_ASSIGN_OR_RETURN(LinBnDrop<Real> layer, ReadLayer<Real>(call, random));
  if (!call.Has("weight")) PLUME_RETURN_IF_ERROR(call.SetLength('O', call.ShapeOf("x").back()));
  if (!layer.norm) PLUME_RETURN_IF_ERROR(call.SetLength('N', 0));
  const std::span<const Real> values = call.Values<Real>("x");
  NdArray<Real> x = {call.ShapeOf("x"), {values.begin(), values.end()}};
  // The reply's size may not count it, if only the statistics are asked for.
  constexpr size_t kMostValues = size_t{1} << 26;
  if (values.size() / x.shape.back() * call.Length('O') > std::max(kMostValues, values.size())) {
    return InvalidArgument("y would have over ", kMostValues, " values");
  }
  const bool training = call.Integer("training").value_or(0) != 0;
  PLUME_ASSIGN_OR_RETURN(const NdArray<Real> y,
                         training ? layer.Train(std::move(x), random, call.still_waiting)
                                  : layer(std::move(x), call.still_waiting));
  if (!std::ranges::all_of(y.values, [](Real value) { return std::isfinite(value); })) {
    return InvalidArgument("'y' would not be finite");
  }
  call.SetOutput("y", y.values);
  if (layer.norm) {
    call.SetOutput("new_running_mean", Values(layer.norm->running_mean));
    call.SetOutput("new_running_var", Values(layer.norm->running_variance));
  }
  return absl::OkStatus();
}

}  // namespace

TensorOperation LinBnDropOperation() {
  Signature signature = {.inputs = {{"x", kAnyFloat, kAnyAxes},
                                    {"weight", kAnyFloat, "OI", /*optional=*/true},
                                    {"bias", kAnyFloat, "O", /*optional=*/true}},
                         .outputs = {{"y", kAnyFloat, kAnyAxesThenO},
                                     {"new_running_mean", kAnyFloat, "N"},
                                     {"new_running_var", kAnyFloat, "N"}},
                         .parameters = {"act", "p"},
                         .integer_parameters = {"lin_first", "flat", "training", "seed"}};
  for (const char* name : kNormInputs)
    signature.inputs.push_back({name, kAnyFloat, "N", /*optional=*/true});
  return {"lin_bn_drop", signature, Run<float>, Run<double>};
}

}  // namespace plume

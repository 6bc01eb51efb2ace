#include "server/tensors/tensor_call.h"

#include <cmath>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace plume {
namespace {

using inference::InferTensorContents;

// Bounds the memory for views of strings, and the loops over an array that is empty on one axis.
constexpr size_t kMostWithoutData = size_t{1} << 20;

std::string Quoted(std::string_view name) {
  return absl::StrCat("'", absl::CHexEscape(name.substr(0, 60)), "'");
}

size_t ElementBytes(std::string_view datatype) {
  if (datatype == "BOOL") return 1;
  return datatype.ends_with("32") ? 4 : 8;
}

absl::StatusOr<const TensorSpec*> FindSpec(const std::vector<TensorSpec>& specs,
                                           const std::string& name, std::string_view kind) {
  std::vector<std::string_view> names;
  for (const TensorSpec& spec : specs) {
    if (spec.name == name) return &spec;
    names.push_back(spec.name);
  }
  return InvalidArgument("there is no ", kind, " ", Quoted(name), "; this model has ",
                         absl::StrJoin(names, ", "));
}

absl::StatusOr<std::vector<std::string_view>> SplitStrings(std::string_view raw, size_t count) {
  std::vector<std::string_view> strings;
  for (uint32_t length = 0; strings.size() < count && raw.size() >= sizeof(length);) {
    std::memcpy(&length, raw.data(), sizeof(length));
    if (length > raw.size() - sizeof(length)) break;
    strings.push_back(raw.substr(sizeof(length), length));
    raw.remove_prefix(sizeof(length) + length);
  }
  if (strings.size() == count && raw.empty()) return strings;
  return InvalidArgument("the raw data is not ", count,
                         " strings, each with a prefix of its length as a little-endian uint32");
}

// Some clients can send only strings.
std::optional<int64_t> AsInteger(const inference::InferParameter& value) {
  if (value.has_int64_param()) return value.int64_param();
  if (value.has_bool_param()) return value.bool_param() ? 1 : 0;
  if (int64_t number = 0; absl::SimpleAtoi(value.string_param(), &number)) return number;
  return std::nullopt;
}

std::pair<const void*, size_t> TypedValues(const InferTensorContents& contents,
                                           std::string_view datatype) {
  const auto of = [](const auto& values) {
    return std::pair<const void*, size_t>(values.data(), values.size());
  };
  if (datatype == "BOOL") return of(contents.bool_contents());
  if (datatype == "INT64") return of(contents.int64_contents());
  if (datatype == "FP32") return of(contents.fp32_contents());
  if (datatype == "FP64") return of(contents.fp64_contents());
  return {nullptr, contents.bytes_contents_size()};
}

}  // namespace

TensorCall::TensorCall(const inference::ModelInferRequest& request, const Signature& signature,
                       size_t max_reply_mib, inference::ModelInferResponse& response)
    : request_(&request),
      signature_(&signature),
      max_reply_mib_(max_reply_mib),
      response_(&response),
      axes_(signature.fixed_axes) {}

absl::StatusOr<TensorCall> TensorCall::Parse(const inference::ModelInferRequest& request,
                                             const Signature& signature, size_t max_reply_mib,
                                             inference::ModelInferResponse& response) {
  const int raw = request.raw_input_contents_size();
  if (raw != 0 && raw != request.inputs_size()) {
    return InvalidArgument("raw_input_contents has ", raw, " entries for ", request.inputs_size(),
                           " inputs; give one for each, or use contents for all");
  }
  for (const auto& [name, value] : request.parameters()) {
    // Triton's clients add these for its scheduler and for HTTP, and it keeps that prefix for
    // itself.
    if (name == "priority" || name == "timeout" || name == "binary_data_output" ||
        name.starts_with("triton_"))
      continue;
    const bool text = std::ranges::count(signature.parameters, name) > 0 &&
                      (value.has_string_param() || value.has_double_param());
    if (!text &&
        (std::ranges::count(signature.integer_parameters, name) == 0 || !AsInteger(value))) {
      return InvalidArgument("parameter ", Quoted(name), " is not one of this model's strings: [",
                             absl::StrJoin(signature.parameters, ", "), "] or integers: [",
                             absl::StrJoin(signature.integer_parameters, ", "), "]");
    }
  }
  TensorCall call(request, signature, max_reply_mib, response);
  for (int i = 0; i < request.inputs_size(); ++i) {
    PLUME_RETURN_IF_ERROR(At("input " + Quoted(request.inputs(i).name()), call.ReadInput(i)));
  }
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.optional && !call.Has(spec.name)) {
      return InvalidArgument("input '", spec.name, "' is missing");
    }
  }
  PLUME_RETURN_IF_ERROR(call.ChooseOutputs());
  PLUME_RETURN_IF_ERROR(call.CheckReplySize());
  return call;
}

absl::Status TensorCall::ReadInput(int index) {
  const auto& input = request_->inputs(index);
  PLUME_ASSIGN_OR_RETURN(const TensorSpec* spec,
                         FindSpec(signature_->inputs, input.name(), "input"));
  if (Has(spec->name)) return InvalidArgument("it is given twice");
  PLUME_RETURN_IF_ERROR(BindType(*spec, input.datatype()));
  if (spec->axes == kAnyAxes) any_axes_.assign("01234567", std::clamp(input.shape_size(), 1, 8));
  if (input.shape_size() != AxesOf(*spec).size() ||
      std::ranges::any_of(input.shape(), [](int64_t length) { return length < 0; })) {
    return InvalidArgument("its shape must be ", AxesOf(*spec).size(), " lengths, none negative");
  }
  Given& given = inputs_[spec->name];
  given.shape.assign(input.shape().begin(), input.shape().end());
  PLUME_ASSIGN_OR_RETURN(const size_t count, BindShape(*spec, given.shape));
  given.count = count;

  if (request_->raw_input_contents().empty()) {
    const auto [data, size] = TypedValues(input.contents(), input.datatype());
    if (size != count) {
      return InvalidArgument("its shape needs ", count, " ", input.datatype(),
                             " values, but contents has ", size);
    }
    given.data = data;
    const auto& strings = input.contents().bytes_contents();
    if (spec->datatype == "BYTES") given.strings.assign(strings.begin(), strings.end());
    return absl::OkStatus();
  }
  if (input.contents().ByteSizeLong() > 0)
    return InvalidArgument("it has both contents and raw data");
  const std::string& raw = request_->raw_input_contents(index);
  if (spec->datatype == "BYTES") {
    PLUME_ASSIGN_OR_RETURN(given.strings, SplitStrings(raw, count));
  } else if (const size_t bytes = count * ElementBytes(input.datatype()); raw.size() != bytes) {
    return InvalidArgument("its shape needs ", bytes, " bytes, but the raw data has ", raw.size());
  }
  given.data = raw.data();
  return absl::OkStatus();
}

absl::Status TensorCall::BindType(const TensorSpec& spec, const std::string& datatype) {
  const bool any_float = spec.datatype == kAnyFloat;
  if (any_float && float_type_.empty() && (datatype == "FP32" || datatype == "FP64")) {
    float_type_ = datatype;
  }
  if (datatype == TypeOf(spec)) return absl::OkStatus();
  return InvalidArgument("its datatype is ", Quoted(datatype), " but must be ",
                         any_float ? "FP32 or FP64, the same for all float inputs" : spec.datatype);
}

absl::StatusOr<size_t> TensorCall::BindShape(const TensorSpec& spec,
                                             const std::vector<size_t>& shape) {
  double extent = 1;  // A double cannot overflow, and is exact up to the limits below.
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const size_t known = axes_.try_emplace(AxesOf(spec)[axis], shape[axis]).first->second;
    if (known != shape[axis]) {
      return InvalidArgument("axis ", axis, " (", AxesOf(spec).substr(axis, 1), ") has length ",
                             shape[axis], " but must have ", known, ", as elsewhere in the call");
    }
    extent *= std::max<size_t>(1, shape[axis]);
  }
  const bool empty = std::ranges::count(shape, 0) > 0;
  const size_t most = empty || spec.datatype == "BYTES" ? kMostWithoutData : INT32_MAX;
  if (extent > most) return InvalidArgument("its shape spans more than ", most, " elements");
  return empty ? 0 : static_cast<size_t>(extent);
}

absl::Status TensorCall::ChooseOutputs() {
  for (const auto& output : request_->outputs()) {
    PLUME_ASSIGN_OR_RETURN(const TensorSpec* spec,
                           FindSpec(signature_->outputs, output.name(), "output"));
    if (Wants(spec->name)) return InvalidArgument("output '", spec->name, "' is asked for twice");
    if (output.parameters().contains("classification")) {
      return InvalidArgument("the classification extension is not supported");
    }
    outputs_.push_back(spec);
  }
  if (outputs_.empty()) {
    for (const TensorSpec& spec : signature_->outputs) outputs_.push_back(&spec);
  }
  return absl::OkStatus();
}

absl::Status TensorCall::CheckReplySize() const {
  double mib = 0;
  for (const TensorSpec* spec : outputs_) {
    double bytes = ElementBytes(TypeOf(*spec));
    for (const char axis : AxesOf(*spec)) bytes *= axes_.contains(axis) ? Length(axis) : 0;
    mib += std::ldexp(bytes, -20);
  }
  if (mib <= max_reply_mib_) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("the reply would take ", std::ceil(mib), " MiB, over the limit of ",
                   max_reply_mib_, " (--max-message-mib); send less, or name fewer outputs"));
}

absl::Status TensorCall::SetLength(char axis, size_t length) {
  axes_[axis] = length;
  return CheckReplySize();
}

bool TensorCall::Wants(const std::string& output) const {
  return std::ranges::count(outputs_, output, &TensorSpec::name) > 0;
}

std::string TensorCall::Parameter(const std::string& name, const std::string& otherwise) const {
  const auto found = request_->parameters().find(name);
  if (found == request_->parameters().end()) return otherwise;
  const inference::InferParameter& value = found->second;
  return value.has_double_param() ? absl::StrCat(value.double_param()) : value.string_param();
}

std::optional<int64_t> TensorCall::Integer(const std::string& name) const {
  const auto found = request_->parameters().find(name);
  return found == request_->parameters().end() ? std::nullopt : AsInteger(found->second);
}

void TensorCall::SetReplyParameter(const std::string& name, const std::string& value) {
  (*response_->mutable_parameters())[name].set_string_param(value);
}

std::string TensorCall::TypeOf(const TensorSpec& spec) const {
  if (spec.datatype != kAnyFloat) return spec.datatype;
  return is_double() ? "FP64" : "FP32";
}

void* TensorCall::OutputBytes(const std::string& name) {
  // Laid out on first use, when every axis is known and the call has been admitted.
  while (response_->outputs_size() < outputs_.size()) {
    const TensorSpec& spec = *outputs_[response_->outputs_size()];
    auto& output = *response_->add_outputs();
    output.set_name(spec.name);
    output.set_datatype(TypeOf(spec));
    size_t bytes = ElementBytes(output.datatype());
    for (const char axis : AxesOf(spec)) {
      output.add_shape(Length(axis));
      bytes *= Length(axis);
    }
    response_->add_raw_output_contents()->resize(bytes);
  }
  const size_t index = std::ranges::find(outputs_, name, &TensorSpec::name) - outputs_.begin();
  return index < outputs_.size() ? response_->mutable_raw_output_contents(index)->data() : nullptr;
}

}  // namespace plume

#include "server/http/infer_json.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "server/http/json_text.h"

namespace plume::http {
namespace {

using Parameters = google::protobuf::Map<std::string, inference::InferParameter>;

constexpr const char* kJsonLength = "Inference-Header-Content-Length";
constexpr const char* kAllBinary = "binary_data_output";
constexpr const char* kBinary = "binary_data";
constexpr const char* kBinarySize = "binary_data_size";

bool IsInt64(const Json& value) {
  return value.is_number_integer() &&
         (!value.is_number_unsigned() || value.get<uint64_t>() <= INT64_MAX);
}

absl::StatusOr<std::string> TextOf(const Json& object, const char* name) {
  const Json& value = Member(object, name);
  if (value.is_string()) return value.get<std::string>();
  return InvalidArgument("'", name, "' must be a string");
}

absl::Status ReadParameters(const Json& owner, Parameters& parameters) {
  const Json& given = Member(owner, "parameters");
  if (!given.is_object() && !given.is_null())
    return InvalidArgument("'parameters' must be an object");
  for (const auto& [name, value] : given.items()) {
    inference::InferParameter& parameter = parameters[name];
    if (value.is_boolean()) {
      parameter.set_bool_param(value.get<bool>());
    } else if (IsInt64(value)) {
      parameter.set_int64_param(value.get<int64_t>());
    } else if (value.is_number()) {
      parameter.set_double_param(value.get<double>());
    } else if (value.is_string()) {
      parameter.set_string_param(value.get<std::string>());
    } else {
      return InvalidArgument("parameter '", name, "' must be a string, a number or a boolean");
    }
  }
  return absl::OkStatus();
}

template <typename Value>
bool AppendRaw(std::string& raw, Value value) {
  raw.append(reinterpret_cast<const char*>(&value), sizeof(value));
  return true;
}

// False if a value is not of the type. JSON has no NaN, so null stands for it.
bool AppendData(std::string& raw, const Json& data, const std::string& type, int depth) {
  if (data.is_array()) {
    const auto append = [&](const Json& each) { return AppendData(raw, each, type, depth - 1); };
    return depth > 0 && std::all_of(data.begin(), data.end(), append);
  }
  if (type == "BOOL") return data.is_boolean() && AppendRaw(raw, data.get<bool>());
  if (type == "INT64") return IsInt64(data) && AppendRaw(raw, data.get<int64_t>());
  if (type == "FP32" || type == "FP64") {
    if (!data.is_number() && !data.is_null()) return false;
    const double value = data.is_null() ? NAN : data.get<double>();
    return type == "FP64" ? AppendRaw(raw, value) : AppendRaw(raw, static_cast<float>(value));
  }
  if (type != "BYTES") return true;  // No model takes it, and this one will say what it does take.
  if (!data.is_string()) return false;
  const auto& text = data.get_ref<const std::string&>();
  AppendRaw(raw, static_cast<uint32_t>(text.size()));
  raw += text;
  return true;
}

// Takes its bytes, if it has any, from the front of `binary`.
absl::Status ReadInput(const Json& given, std::string_view& binary,
                       inference::ModelInferRequest& message) {
  constexpr int kDeepest = 8;
  auto& input = *message.add_inputs();
  PLUME_ASSIGN_OR_RETURN(*input.mutable_name(), TextOf(given, "name"));
  PLUME_ASSIGN_OR_RETURN(*input.mutable_datatype(), TextOf(given, "datatype"));
  PLUME_RETURN_IF_ERROR(ReadParameters(given, *input.mutable_parameters()));
  const Json& shape = Member(given, "shape");
  if (!shape.is_array() || !std::all_of(shape.begin(), shape.end(), IsInt64)) {
    return InvalidArgument("'shape' must be a list of whole numbers");
  }
  for (const Json& length : shape) input.add_shape(length.get<int64_t>());

  std::string& raw = *message.add_raw_input_contents();
  const Json& data = Member(given, "data");
  const Json& size = Member(Member(given, "parameters"), kBinarySize);
  if (size.is_null()) {
    if (data.is_array() && AppendData(raw, data, input.datatype(), kDeepest))
      return absl::OkStatus();
    return InvalidArgument("'data' must be a list of ", input.datatype(),
                           " values, flat or nested");
  }
  if (!data.is_null() || !size.is_number_unsigned() || size.get<size_t>() > binary.size()) {
    return InvalidArgument("give either 'data', or a ", kBinarySize, " within the ", binary.size(),
                           " bytes that are left");
  }
  raw = binary.substr(0, size.get<size_t>());
  binary.remove_prefix(raw.size());
  return absl::OkStatus();
}

absl::Status ReadOutputs(const Json& asked, inference::ModelInferRequest& message) {
  const Json& outputs = Member(asked, "outputs");
  if (!outputs.is_array() && !outputs.is_null()) return InvalidArgument("'outputs' must be a list");
  for (const Json& given : outputs) {
    auto& output = *message.add_outputs();
    PLUME_ASSIGN_OR_RETURN(*output.mutable_name(), TextOf(given, "name"));
    PLUME_RETURN_IF_ERROR(ReadParameters(given, *output.mutable_parameters()));
  }
  return absl::OkStatus();
}

bool WantsBinary(const inference::ModelInferRequest& request, int output) {
  const auto is_set = [](const Parameters& parameters, const char* name, bool otherwise) {
    return parameters.contains(name) ? parameters.at(name).bool_param() : otherwise;
  };
  const bool all = is_set(request.parameters(), kAllBinary, false);
  return request.outputs().empty() ? all
                                   : is_set(request.outputs(output).parameters(), kBinary, all);
}

}  // namespace

absl::StatusOr<inference::ModelInferRequest> ReadInferRequest(const Request& request) {
  const std::string_view body = request.body;
  size_t length = body.size();
  if (const std::string stated = request.header(kJsonLength);
      !stated.empty() && (!absl::SimpleAtoi(stated, &length) || length > body.size())) {
    return InvalidArgument(kJsonLength, " must be a number up to the body's ", body.size(),
                           " bytes");
  }
  PLUME_ASSIGN_OR_RETURN(const Json asked, ParseObject(body.substr(0, length), request.max_mib));
  PLUME_RETURN_IF_ERROR(CheckMembers(asked, {"id", "parameters", "inputs", "outputs"}));
  inference::ModelInferRequest message;
  if (!Member(asked, "id").is_null()) {
    PLUME_ASSIGN_OR_RETURN(*message.mutable_id(), TextOf(asked, "id"));
  }
  PLUME_RETURN_IF_ERROR(ReadParameters(asked, *message.mutable_parameters()));
  PLUME_RETURN_IF_ERROR(ReadOutputs(asked, message));
  const Json& inputs = Member(asked, "inputs");
  if (!inputs.is_array()) return InvalidArgument("'inputs' must be a list");
  std::string_view binary = body.substr(length);
  for (size_t i = 0; i < inputs.size(); ++i) {
    PLUME_RETURN_IF_ERROR(
        At(absl::StrCat("inputs[", i, "]"), ReadInput(inputs[i], binary, message)));
  }
  if (!binary.empty())
    return InvalidArgument(binary.size(), " bytes after the JSON belong to no input");
  return message;
}

absl::StatusOr<Response> WriteInferResponse(const inference::ModelInferResponse& response,
                                            const inference::ModelInferRequest& request,
                                            size_t max_mib) {
  Json head = {{"model_name", response.model_name()}, {"model_version", response.model_version()}};
  if (!response.id().empty()) head["id"] = response.id();
  for (const auto& [name, value] : response.parameters())
    head["parameters"][name] = value.string_param();
  std::string text = ToText(head);
  BeginMember(text, "outputs");
  text += '[';
  std::vector<std::string_view> binary;
  for (int i = 0; i < response.outputs_size(); ++i) {
    const auto& output = response.outputs(i);
    const std::string& raw = response.raw_output_contents(i);
    absl::StrAppend(
        &text, i > 0 ? "," : "",
        ToText(
            {{"name", output.name()}, {"datatype", output.datatype()}, {"shape", output.shape()}}));
    if (WantsBinary(request, i)) {
      BeginMember(text, "parameters");
      text += ToText({{kBinarySize, binary.emplace_back(raw).size()}});
    } else {
      uint32_t count = 1;
      for (const int64_t length : output.shape()) count *= length;
      BeginMember(text, "data");
      PLUME_RETURN_IF_ERROR(AppendNumbers(text, raw, output.datatype(), {&count, 1}, max_mib));
    }
    text += '}';
  }
  text += "]}";
  Response written = {std::move(text)};
  if (binary.empty()) return written;
  written.type = "application/octet-stream";
  written.headers[kJsonLength] = absl::StrCat(written.body.size());
  for (const std::string_view raw : binary) written.body += raw;
  return written;
}

}  // namespace plume::http

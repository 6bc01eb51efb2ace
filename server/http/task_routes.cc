#include <google/protobuf/json/json.h>

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "proto/api.h"
#include "server/http/http_call.h"
#include "server/http/json_text.h"
#include "server/http/routes.h"

namespace plume::http {
namespace {

namespace protobuf = google::protobuf;

constexpr const char* kNumbers = "numbers";

// PredictContacts is at /v1/predict-contacts.
std::string PathFor(std::string_view method) {
  std::string path = "/v1/";
  for (const char letter : method) {
    if (absl::ascii_isupper(letter) && !path.ends_with('/')) path += '-';
    path += absl::ascii_tolower(letter);
  }
  return path;
}

// Such as "model, pooling (POOLING_MEAN, POOLING_CLS)".
std::string FieldsOf(const protobuf::Descriptor& type) {
  std::string text;
  for (int i = 0; i < type.field_count(); ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "", type.field(i)->name());
    const protobuf::EnumDescriptor* choices = type.field(i)->enum_type();
    if (choices == nullptr) continue;
    // The first is the unspecified one.
    for (int j = 1; j < choices->value_count(); ++j)
      absl::StrAppend(&text, j > 1 ? ", " : " (", choices->value(j)->name());
    text += ')';
  }
  return text;
}

absl::Status Read(const Request& request, protobuf::Message& message) {
  PLUME_RETURN_IF_ERROR(CheckValueCount(request.body, request.max_mib));
  const std::string_view text = absl::StripPrefix(request.body, "\xEF\xBB\xBF");
  const absl::Status read =
      protobuf::json::JsonStringToMessage(text.empty() ? "{}" : text, &message);
  if (read.ok()) return absl::OkStatus();
  std::string cause(read.message());
  absl::RemoveExtraAsciiWhitespace(&cause);
  return InvalidArgument(cause, "; this call takes ", FieldsOf(*message.GetDescriptor()));
}

absl::Status Append(std::string& text, const protobuf::Message& message) {
  // A score of 0 should not look like no score.
  const protobuf::json::PrintOptions options = {.always_print_fields_with_no_presence = true};
  std::string printed;
  PLUME_RETURN_IF_ERROR(protobuf::json::MessageToJsonString(message, &printed, options));
  text += printed;
  return absl::OkStatus();
}

absl::Status AppendWithNumbers(std::string& text, v1::Result& result, size_t max_mib) {
  std::vector<std::string> data;
  for (v1::Tensor& tensor : *result.mutable_tensors())
    data.push_back(std::exchange(*tensor.mutable_data(), {}));
  PLUME_RETURN_IF_ERROR(Append(text, result));
  BeginMember(text, kNumbers);
  text += '{';
  for (size_t i = 0; i < data.size(); ++i) {
    const v1::Tensor& tensor = result.tensors(i);
    const std::string type = absl::StrReplaceAll(v1::DataType_Name(tensor.data_type()),
                                                 {{"DATA_TYPE_", ""}, {"FLOAT", "FP"}});
    absl::StrAppend(&text, i > 0 ? "," : "", ToText(tensor.name()), ":");
    PLUME_RETURN_IF_ERROR(AppendNumbers(text, data[i], type,
                                        {tensor.shape().begin(), tensor.shape().end()}, max_mib));
  }
  text += "}}";
  return absl::OkStatus();
}

absl::StatusOr<Response> Answer(const protobuf::MethodDescriptor& method, Engine& engine,
                                const Request& request) {
  const std::unique_ptr<protobuf::Message> message = NewRequest(method);
  PLUME_RETURN_IF_ERROR(Read(request, *message));
  Response response;
  std::string& text = response.body;
  if (!method.server_streaming()) {
    PLUME_RETURN_IF_ERROR(Append(text, ListModels(engine)));
    return response;
  }
  const auto take = [&](const v1::Provenance& provenance, v1::Result result) {
    PLUME_RETURN_IF_ERROR(CheckReplySize(text.size() + result.ByteSizeLong(), request.max_mib));
    if (text.empty()) {
      text = R"({"provenance":)";
      PLUME_RETURN_IF_ERROR(Append(text, provenance));
      text += R"(,"results":[)";
    } else {
      text += ',';
    }
    PLUME_RETURN_IF_ERROR(request.query.contains(kNumbers)
                              ? AppendWithNumbers(text, result, request.max_mib)
                              : Append(text, result));
    return CheckReplySize(text.size(), request.max_mib);
  };
  HttpCall call(request, take);
  PLUME_RETURN_IF_ERROR(Handle(engine, *message, call));
  text += text.empty() ? R"({"results":[]})" : "]}";
  return response;
}

}  // namespace

Routes TaskRoutes(Engine& engine) {
  Routes routes;
  for (int i = 0; i < PlumeApi().method_count(); ++i) {
    const protobuf::MethodDescriptor& method = *PlumeApi().method(i);
    Route& route = routes.emplace_back(
        Route{.path = PathFor(method.name()),
              .summary = absl::StrCat("The call ", method.full_name()),
              .call = std::string(method.name()),
              .takes = std::string(method.input_type()->name()),
              .gives = std::string(method.output_type()->name()),
              .answer = std::bind_front(Answer, std::cref(method), std::ref(engine))});
    if (!method.server_streaming()) continue;
    route.gives = "Results";
    route.switches[kNumbers] =
        "Give tensors as nested arrays in `numbers`, not as base64 in `data`";
  }
  return routes;
}

}  // namespace plume::http

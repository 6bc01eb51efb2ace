// The REST form of the Open Inference Protocol.

#include "core/base/status.h"
#include "server/http/infer_json.h"
#include "server/http/json_text.h"
#include "server/http/routes.h"

namespace plume::http {
namespace {

std::string VersionOf(const Request& request) {
  return request.places.size() > 1 ? request.places[1] : "";
}

Response Live(const Request& /*request*/) { return {R"({"live":true})"}; }

absl::StatusOr<Response> Ready(const InferenceProtocol& protocol, const Request& request) {
  if (!protocol.ready()) return absl::UnavailableError("the server is not ready");
  if (request.places.empty() || protocol.ModelReady(request.places[0], VersionOf(request))) {
    return Response{R"({"ready":true})"};
  }
  return absl::NotFoundError("there is no such model");
}

Response ServerMetadata(const Request& /*request*/) {
  inference::ServerMetadataResponse server = InferenceProtocol::ServerMetadata();
  server.add_extensions("binary_tensor_data");
  return {ToText({{"name", server.name()},
                  {"version", server.version()},
                  {"extensions", server.extensions()}})};
}

// These two are not Protobuf's JSON, which would put shapes in quotes.
absl::StatusOr<Response> ModelMetadata(const InferenceProtocol& protocol, const Request& request) {
  inference::ModelMetadataResponse model;
  PLUME_RETURN_IF_ERROR(protocol.ModelMetadata(request.places[0], VersionOf(request), model));
  const auto list = [](const auto& tensors) {
    Json listed = Json::array();
    for (const auto& tensor : tensors) {
      listed.push_back(
          {{"name", tensor.name()}, {"datatype", tensor.datatype()}, {"shape", tensor.shape()}});
    }
    return listed;
  };
  Json described = {{"name", model.name()},
                    {"versions", model.versions()},
                    {"platform", model.platform()},
                    {"inputs", list(model.inputs())},
                    {"outputs", list(model.outputs())}};
  for (const auto& [name, value] : model.properties()) described["properties"][name] = value;
  return Response{ToText(described)};
}

absl::StatusOr<Response> ModelConfig(const InferenceProtocol& protocol, const Request& request) {
  inference::ModelConfig config;
  PLUME_RETURN_IF_ERROR(protocol.ModelConfig(request.places[0], VersionOf(request), config));
  const auto describe = [](const auto& tensor) -> Json {
    return {{"name", tensor.name()},
            {"data_type", DataType_Name(tensor.data_type())},
            {"dims", tensor.dims()}};
  };
  Json described = {{"name", config.name()},
                    {"platform", config.platform()},
                    {"max_batch_size", config.max_batch_size()}};
  for (const auto& input : config.input())
    described["input"].emplace_back(describe(input))["optional"] = input.optional();
  for (const auto& output : config.output()) described["output"].push_back(describe(output));
  return Response{ToText(described)};
}

absl::StatusOr<Response> Infer(const InferenceProtocol& protocol, const Request& request) {
  PLUME_ASSIGN_OR_RETURN(inference::ModelInferRequest message, ReadInferRequest(request));
  message.set_model_name(request.places[0]);
  message.set_model_version(VersionOf(request));
  inference::ModelInferResponse response;
  PLUME_RETURN_IF_ERROR(protocol.Infer(message, response, request.client_gone));
  return WriteInferResponse(response, message, request.max_mib);
}

}  // namespace

Routes TensorRoutes(const InferenceProtocol& protocol) {
  const auto bound = [&](auto answer) { return std::bind_front(answer, std::cref(protocol)); };
  Routes routes = {
      {"/v2", "The server's name and version", "ServerMetadata", "", "ServerMetadata",
       ServerMetadata},
      {"/v2/health/live", "Whether the server runs", "", "", "Health", Live},
      {"/v2/health/ready", "Whether the server takes calls", "", "", "Health", bound(Ready)}};
  // A model's name may have slashes, so the longer paths must be tried first.
  const Routes of_a_model = {
      {"/ready", "Whether the model takes calls", "", "", "Health", bound(Ready)},
      {"/config", "The model's tensors, in Triton's form", "ModelConfig", "", "ModelConfig",
       bound(ModelConfig)},
      {"/infer", "Runs the model", "ModelInfer", "InferRequest", "InferResponse", bound(Infer)},
      {"", "The model's tensors", "ModelMetadata", "", "ModelMetadata", bound(ModelMetadata)}};
  for (const Route& route : of_a_model) {
    for (const char* model : {"/v2/models/{model}/versions/{version}", "/v2/models/{model}"}) {
      routes.emplace_back(route).path.insert(0, model);
    }
  }
  return routes;
}

}  // namespace plume::http

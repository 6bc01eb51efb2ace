#include "server/http/openapi.h"

#include "absl/strings/match.h"
#include "core/base/version.h"
#include "proto/api.h"
#include "server/http/json_text.h"

namespace plume::http {
namespace {

using google::protobuf::Descriptor;
using Field = google::protobuf::FieldDescriptor;

// Those that are not messages of plume.v1.
constexpr const char* kSchemas =
#include "server/http/embedded/schemas.json.h"
    ;

Json Reference(std::string_view schema) {
  return {{"$ref", absl::StrCat("#/components/schemas/", schema)}};
}

Json SchemaOfOne(const Field& field) {
  switch (field.cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return Reference(field.message_type()->name());
    case Field::CPPTYPE_ENUM: {
      Json schema = {{"type", "string"}};
      for (int i = 0; i < field.enum_type()->value_count(); ++i)
        schema["enum"].push_back(field.enum_type()->value(i)->name());
      return schema;
    }
    case Field::CPPTYPE_STRING:
      if (field.type() == Field::TYPE_STRING) return {{"type", "string"}};
      return {{"type", "string"}, {"contentEncoding", "base64"}};
    case Field::CPPTYPE_BOOL:
      return {{"type", "boolean"}};
    case Field::CPPTYPE_INT32:
    case Field::CPPTYPE_UINT32:
      return {{"type", "integer"}};
    case Field::CPPTYPE_INT64:
    case Field::CPPTYPE_UINT64:
      return {{"type", {"string", "integer"}}};
    case Field::CPPTYPE_FLOAT:
    case Field::CPPTYPE_DOUBLE:
      return {{"anyOf", {{{"type", "number"}}, {{"enum", {"NaN", "Infinity", "-Infinity"}}}}}};
  }
  return {};
}

// With the messages inside it.
void AddSchema(const Descriptor& message, Json& schemas) {
  Json properties = Json::object();
  for (int i = 0; i < message.field_count(); ++i) {
    const Field& field = *message.field(i);
    if (field.message_type() != nullptr) AddSchema(*field.message_type(), schemas);
    const Json one = SchemaOfOne(field);
    properties[field.json_name()] =
        field.is_repeated() ? Json{{"type", "array"}, {"items", one}} : one;
  }
  schemas[message.name()].update({{"type", "object"}, {"properties", properties}},
                                 /*merge_objects=*/true);
}

Json Schemas() {
  Json schemas = Json::parse(kSchemas);
  AddSchema(*v1::Provenance::descriptor(), schemas);
  AddSchema(*v1::Result::descriptor(), schemas);
  AddSchema(*v1::ListModelsResponse::descriptor(), schemas);
  for (int i = 0; i < PlumeApi().method_count(); ++i)
    AddSchema(*PlumeApi().method(i)->input_type(), schemas);
  return schemas;
}

Json Body(const char* description, const std::string& schema) {
  Json body = {{"description", description}};
  if (!schema.empty()) body["content"][kJson]["schema"] = Reference(schema);
  return body;
}

Json Operation(const Route& route) {
  Json operation = {{"summary", route.summary}};
  if (route.call.empty()) operation["security"] = Json::array();
  if (!route.takes.empty()) operation["requestBody"] = Body("The request", route.takes);
  operation["responses"] = {
      {"200", Body("The answer", route.gives)},
      {"default", Body("A failure. With 429 and 503, try again after the seconds in Retry-After.",
                       IsTensorPath(route.path) ? "TensorFailure" : "Failure")}};
  for (const std::string place : {"model", "version"}) {
    if (!absl::StrContains(route.path, "{" + place + "}")) continue;
    operation["parameters"].push_back(
        {{"name", place}, {"in", "path"}, {"required", true}, {"schema", {{"type", "string"}}}});
  }
  for (const auto& [name, effect] : route.switches) {
    operation["parameters"].push_back(
        {{"name", name}, {"in", "query"}, {"description", effect}, {"schema", {{"const", true}}}});
  }
  return operation;
}

}  // namespace

std::string OpenApiOf(const Routes& routes) {
  Json api = {{"openapi", "3.1.0"},
              {"info",
               {{"title", "Plume"},
                {"version", kVersion},
                {"description",
                 "Protein language models. The files of proto/plume/v1 explain each field."}}}};
  api["components"]["schemas"] = Schemas();
  api["components"]["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
  // The empty one is for a server without a token.
  api["security"] = Json::array({Json::object(), Json::object({{"token", Json::array()}})});
  for (const Route& route : routes)
    api["paths"][route.path][route.takes.empty() ? "get" : "post"] = Operation(route);
  return ToText(api);
}

}  // namespace plume::http

// Mean embeddings, as OpenAI's clients and the vector stores built on them ask for them.

#include "absl/strings/escaping.h"
#include "server/http/http_call.h"
#include "server/http/json_text.h"
#include "server/http/routes.h"

namespace plume::http {
namespace {

absl::Status AddSequence(const Json& input, v1::EmbedRequest& message) {
  if (input.is_string()) {
    message.add_sequences(input.get_ref<const std::string&>());
    return absl::OkStatus();
  }
  return InvalidArgument(
      "'input' must be a sequence or a list of them, as text. If your client sends OpenAI's token "
      "numbers, turn that off: in LangChain, with check_embedding_ctx_length=False");
}

absl::StatusOr<v1::EmbedRequest> ToMessage(const Json& asked, const Engine& engine) {
  PLUME_RETURN_IF_ERROR(
      CheckMembers(asked, {"input", "model", "encoding_format", "dimensions", "user"}));
  v1::EmbedRequest message;
  const Json& input = Member(asked, "input");
  if (input.is_array() && !input.empty()) {
    for (const Json& each : input) PLUME_RETURN_IF_ERROR(AddSequence(each, message));
  } else {
    PLUME_RETURN_IF_ERROR(AddSequence(input, message));
  }
  if (const Json& name = Member(asked, "model"); !name.is_null()) {
    if (!name.is_string()) return InvalidArgument("'model' must be a string");
    message.set_model(name.get_ref<const std::string&>());
  }
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model,
                         engine.models().Find(message.model(), ModelInput::kSequences));
  message.set_model(model->name);
  if (const Json& width = Member(asked, "dimensions");
      !width.is_null() && width != model->info.width) {
    return InvalidArgument("'dimensions' can only be ", model->info.width, " for this model");
  }
  return message;
}

absl::Status AppendEmbedding(std::string& text, const v1::Result& result, bool base64,
                             size_t max_mib) {
  if (result.has_error())
    return InvalidArgument("input ", result.index(), ": ", result.error().message());
  Json item = {{"object", "embedding"}, {"index", result.index()}};
  for (const v1::Notice& notice : result.notices()) item["notices"].push_back(notice.message());
  text += ToText(item);
  BeginMember(text, "embedding");
  const v1::Tensor& mean = result.tensors(0);
  if (base64) {
    text += ToText(absl::Base64Escape(mean.data()));
  } else {
    PLUME_RETURN_IF_ERROR(
        AppendNumbers(text, mean.data(), "FP32", {mean.shape().data(), 1}, max_mib));
  }
  text += '}';
  return CheckReplySize(text.size(), max_mib);
}

absl::StatusOr<Response> Embeddings(Engine& engine, const Request& request) {
  PLUME_ASSIGN_OR_RETURN(const Json asked, ParseObject(request.body, request.max_mib));
  PLUME_ASSIGN_OR_RETURN(const v1::EmbedRequest message, ToMessage(asked, engine));
  const Json& format = Member(asked, "encoding_format");
  if (!format.is_null() && format != "float" && format != "base64") {
    return InvalidArgument("'encoding_format' must be float or base64");
  }
  std::string text =
      absl::StrCat(R"({"object":"list","model":)", ToText(message.model()), R"(,"data":[)");
  size_t residues = 0;
  const auto take = [&](const v1::Provenance& /*provenance*/, const v1::Result& result) {
    if (result.index() > 0) text += ',';
    residues += result.residues().size();
    return AppendEmbedding(text, result, format == "base64", request.max_mib);
  };
  HttpCall call(request, take);
  PLUME_RETURN_IF_ERROR(Handle(engine, message, call));
  absl::StrAppend(&text, R"(],"usage":)",
                  ToText({{"prompt_tokens", residues}, {"total_tokens", residues}}), "}");
  return Response{std::move(text)};
}

Response ModelList(const Engine& engine, const Request& /*request*/) {
  Json listed = Json::array();
  for (const LoadedModel& model : engine.models().all()) {
    if (model.encoder == nullptr) continue;
    listed.push_back(
        {{"id", model.name}, {"object", "model"}, {"created", 0}, {"owned_by", "plume"}});
  }
  return {ToText({{"object", "list"}, {"data", listed}})};
}

}  // namespace

Routes OpenAiRoutes(Engine& engine) {
  return {{.path = "/v1/embeddings",
           .summary = "Mean embeddings, in OpenAI's form",
           .call = "OpenAiEmbeddings",
           .takes = "OpenAiRequest",
           .gives = "OpenAiEmbeddings",
           .answer = std::bind_front(Embeddings, std::ref(engine))},
          {.path = "/v1/models",
           .summary = "The models that embed, in OpenAI's form",
           .call = "OpenAiModels",
           .gives = "OpenAiModels",
           .answer = std::bind_front(ModelList, std::cref(engine))}};
}

}  // namespace plume::http

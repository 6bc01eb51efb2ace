#include "tests/support/http_client.h"

#include <curl/curl.h>
#include <google/protobuf/json/json.h>

#include <nlohmann/json.hpp>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

namespace json = google::protobuf::json;

size_t Append(const char* bytes, size_t /*one*/, size_t count, std::string* text) {
  text->append(bytes, count);
  return count;
}

int GiveUp(const HttpAsk* ask, curl_off_t /*a*/, curl_off_t /*b*/, curl_off_t /*c*/,
           curl_off_t /*d*/) {
  return ask->give_up() ? 1 : 0;
}

absl::Status FailureIn(const nlohmann::json& error) {
  for (int code = 1;; ++code) {
    const auto kind = static_cast<absl::StatusCode>(code);
    CHECK_LE(kind, absl::StatusCode::kUnauthenticated) << error.dump();
    if (error["type"] == absl::StatusCodeToString(kind))
      return {kind, error["message"].get<std::string>()};
  }
}

}  // namespace

HttpAnswer Fetch(const HttpAsk& ask) {
  HttpAnswer answer;
  CURL* curl = curl_easy_init();
  curl_slist* headers = nullptr;
  for (const std::string& header : ask.headers)
    headers = curl_slist_append(headers, header.c_str());
  curl_easy_setopt(curl, CURLOPT_URL, ask.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  if (!ask.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, ask.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(ask.body.size()));
  }
  if (!ask.trusted.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ask.trusted.c_str());
  if (!ask.identity.empty()) {
    curl_easy_setopt(curl, CURLOPT_SSLCERT, (ask.identity + ".pem").c_str());
    curl_easy_setopt(curl, CURLOPT_SSLKEY, (ask.identity + ".key").c_str());
  }
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer.body);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &answer.head);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, GiveUp);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &ask);
  curl_easy_perform(curl);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.code);
  curl_easy_cleanup(curl);
  curl_slist_free_all(headers);
  return answer;
}

absl::StatusOr<std::vector<Reply>> CallOverHttp(const std::string& address,
                                                const google::protobuf::Message& request) {
  std::string path;
  for (const char letter : absl::StripSuffix(request.GetDescriptor()->name(), "Request")) {
    if (absl::ascii_isupper(letter) && !path.empty()) path += '-';
    path += absl::ascii_tolower(letter);
  }
  HttpAsk ask = {absl::StrCat("http://", address, "/v1/", path)};
  PLUME_RETURN_IF_ERROR(json::MessageToJsonString(request, &ask.body));
  const HttpAnswer answer = Fetch(ask);
  const auto body = nlohmann::json::parse(answer.body);
  if (answer.code != 200) return FailureIn(body["error"]);

  const auto provenance = std::make_shared<v1::Provenance>();
  std::vector<Reply> replies;
  for (const auto& result : body["results"]) {
    if (replies.empty())
      CHECK_OK(json::JsonStringToMessage(body["provenance"].dump(), provenance.get()));
    CHECK_OK(json::JsonStringToMessage(result.dump(), &replies.emplace_back(provenance).result));
  }
  return replies;
}

}  // namespace plume

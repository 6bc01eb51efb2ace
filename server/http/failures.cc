#include "server/http/failures.h"

#include "core/base/status.h"
#include "server/http/json_text.h"

namespace plume::http {

int HttpCodeOf(const absl::Status& failure) {
  using enum absl::StatusCode;
  switch (failure.code()) {
    case kInvalidArgument:
    case kFailedPrecondition:
      return 400;
    case kUnauthenticated:
      return 401;
    case kNotFound:
      return 404;
    case kUnimplemented:
      return 405;
    case kCancelled:
      return 408;
    case kOutOfRange:
      return 413;
    case kResourceExhausted:
      return 429;
    case kUnavailable:
      return 503;
    default:
      return 500;
  }
}

Response Explain(const absl::Status& failure, const std::string& path) {
  const std::string_view message = failure.message();
  Json error = message;
  if (!IsTensorPath(path))
    error = {{"message", message}, {"type", absl::StatusCodeToString(failure.code())}};
  Response response = {ToText({{"error", error}})};
  if (absl::IsResourceExhausted(failure) || absl::IsUnavailable(failure))
    response.headers["Retry-After"] = "1";
  if (absl::IsUnauthenticated(failure)) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

absl::Status CauseOf(int http_code) {
  if (http_code == 404)
    return absl::NotFoundError("there is no such path; /openapi.json lists them");
  if (http_code >= 500) return absl::InternalError("the server failed, or ran out of memory");
  return InvalidArgument("this is not a well-formed HTTP/1.1 request, or its head is too long");
}

}  // namespace plume::http

// What answers one kind of request, apart from the library that carries it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace plume::http {

inline constexpr const char* kJson = "application/json";

struct Request {
  std::vector<std::string> places;  // What stood in each {place} of the route's path.
  std::multimap<std::string, std::string> query;
  std::function<std::string(const char* name)> header;  // Empty if it is absent.
  std::function<bool()> client_gone;
  std::string body;
  size_t max_mib = 0;  // Of a request, and of a reply.
};

struct Response {
  std::string body;
  std::string type = kJson;
  std::map<std::string, std::string> headers;
};

struct Route {
  std::string path;
  std::string summary;
  // Its name in the metrics. One without needs no token, and is answered however busy the server
  // is.
  std::string call;
  // Names of OpenAPI schemas. A route that takes a request is a POST, and the others are GETs.
  std::string takes;
  std::string gives;
  std::function<absl::StatusOr<Response>(const Request&)> answer;
  std::map<std::string, std::string> switches;  // Query parameters, each with what it does.
};

using Routes = std::vector<Route>;

// Triton's clients want an error as a string, and OpenAI's as an object.
inline bool IsTensorPath(const std::string& path) { return path.starts_with("/v2"); }

}  // namespace plume::http

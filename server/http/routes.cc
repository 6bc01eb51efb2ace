#include "server/http/routes.h"

#include <algorithm>
#include <iterator>

#include "server/http/openapi.h"

namespace plume::http {
namespace {

constexpr const char* kPage =
#include "server/http/embedded/page.html.h"
    ;
constexpr const char* kScript =
#include "server/http/embedded/page.js.h"
    ;
constexpr const char* kHeatMap =
#include "server/http/embedded/heat_map.js.h"
    ;

auto Always(const std::string& body, const char* type) {
  constexpr const char* kOnlyThisServer =
      "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
      "img-src data:";
  return [=](const Request& /*request*/) {
    return Response{body, type, {{"Content-Security-Policy", kOnlyThisServer}}};
  };
}

}  // namespace

Routes AllRoutes(Engine& engine, const InferenceProtocol& protocol) {
  Routes routes = TaskRoutes(engine);
  std::ranges::move(OpenAiRoutes(engine), std::back_inserter(routes));
  std::ranges::move(TensorRoutes(protocol), std::back_inserter(routes));
  routes.push_back({.path = "/",
                    .summary = "A page that draws one protein's contacts and substitutions",
                    .answer = Always(kPage, "text/html; charset=utf-8")});
  for (const auto& [path, script] : {std::pair("/page.js", kScript), {"/heat_map.js", kHeatMap}}) {
    routes.push_back({.path = path,
                      .summary = "A script of that page",
                      .answer = Always(script, "text/javascript; charset=utf-8")});
  }
  routes.push_back({.path = "/openapi.json", .summary = "This description"});
  routes.back().answer = Always(OpenApiOf(routes), kJson);
  return routes;
}

}  // namespace plume::http

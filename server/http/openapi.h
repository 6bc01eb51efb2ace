#pragma once

#include <string>

#include "server/http/route.h"

namespace plume::http {

// An OpenAPI 3.1 description, as JSON.
std::string OpenApiOf(const Routes& routes);

}  // namespace plume::http

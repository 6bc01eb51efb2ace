#pragma once

#include "core/engine/engine.h"
#include "server/http/route.h"
#include "server/tensors/inference_protocol.h"

namespace plume::http {

// Each call of plume.v1, as its descriptor lists them.
Routes TaskRoutes(Engine& engine);

Routes OpenAiRoutes(Engine& engine);
Routes TensorRoutes(const InferenceProtocol& protocol);

// Those, the page, and the OpenAPI file. Both arguments must outlive the result.
Routes AllRoutes(Engine& engine, const InferenceProtocol& protocol);

}  // namespace plume::http

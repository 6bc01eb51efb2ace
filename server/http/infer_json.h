// ModelInfer's messages in the REST form of the Open Inference Protocol, with Triton's extension
// for binary tensors after the JSON.
#pragma once

#include "inference/open_inference.pb.h"
#include "server/http/route.h"

namespace plume::http {

absl::StatusOr<inference::ModelInferRequest> ReadInferRequest(const Request& request);

absl::StatusOr<Response> WriteInferResponse(const inference::ModelInferResponse& response,
                                            const inference::ModelInferRequest& request,
                                            size_t max_mib);

}  // namespace plume::http

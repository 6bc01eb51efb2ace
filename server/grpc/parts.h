#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "plume/v1/result.pb.h"

namespace plume {

// Sends a result in parts that stay well below gRPC's default message limit.
absl::Status SendInParts(v1::Result result, absl::FunctionRef<absl::Status(v1::Result)> send);

}  // namespace plume

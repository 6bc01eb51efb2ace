// Translates core's results into plume.v1 messages.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/inference/protein_job.h"
#include "plume/v1/result.pb.h"

namespace plume {

// The whole result, or its error, as one message of any size.
v1::Result ToMessage(const absl::StatusOr<ProteinResult>& result, const Query& query,
                     v1::DataType type);

// Sends a result in parts that stay well below gRPC's default message limit.
absl::Status SendInParts(v1::Result result, absl::FunctionRef<absl::Status(v1::Result)> send);

}  // namespace plume

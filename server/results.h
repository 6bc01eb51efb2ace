// Translates core's results into plume.v1 messages.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/inference/protein_job.h"
#include "core/tasks/labels/label_head.h"
#include "core/tasks/structure/structure_encoder.h"
#include "plume/v1/result.pb.h"

namespace plume {

// Each gives the whole result as one message of any size.
absl::StatusOr<v1::Result> ToMessage(const ProteinResult& result, const Query& query,
                                     const ModelInfo& model, v1::DataType type);
v1::Result ToMessage(const ProteinResult& protein, const Annotations& annotations,
                     const LabelHead& head, bool with_attention);
v1::Result ToMessage(const Protein& wild_type, std::span<const std::string_view> variants,
                     std::span<const absl::StatusOr<float>> scores);
v1::Result ToMessage(const StructureTokens& result, bool with_latents);

v1::Error ToError(const absl::Status& status);

// Sends a result in parts that stay well below gRPC's default message limit.
absl::Status SendInParts(v1::Result result, absl::FunctionRef<absl::Status(v1::Result)> send);

}  // namespace plume

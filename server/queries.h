// Checks the options of plume.v1 requests and translates them for core.
#pragma once

#include "absl/status/statusor.h"
#include "core/backend/encoder.h"
#include "core/inference/protein_job.h"
#include "core/tasks/labels/label_head.h"
#include "core/tasks/variants/scoring.h"
#include "plume/v1/plume.pb.h"

namespace plume {

absl::StatusOr<Query> ToQuery(const v1::EmbedRequest& request, const ModelInfo& model);
absl::StatusOr<Query> ToQuery(const v1::PredictContactsRequest& request, const ModelInfo& model);
absl::StatusOr<Query> ToQuery(const v1::ClassifyRequest& request, const ModelInfo& model);
absl::StatusOr<ScoringMethod> ToMethod(v1::ScoringMethod method);
absl::StatusOr<AnnotationQuery> ToQuery(const v1::AnnotateRequest& request);

}  // namespace plume

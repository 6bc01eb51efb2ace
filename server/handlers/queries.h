// Checks the options of the requests for one pass over each protein, and translates them for core.
#pragma once

#include "absl/status/statusor.h"
#include "core/tasks/embed/protein_job.h"
#include "plume/v1/plume.pb.h"

namespace plume {

absl::StatusOr<Query> ToQuery(const v1::EmbedRequest& request, const ModelInfo& model);
absl::StatusOr<Query> ToQuery(const v1::PredictContactsRequest& request, const ModelInfo& model);
absl::StatusOr<Query> ToQuery(const v1::ClassifyRequest& request, const ModelInfo& model);

}  // namespace plume

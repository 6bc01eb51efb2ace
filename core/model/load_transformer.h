#pragma once

#include "absl/status/statusor.h"
#include "core/checkpoints/model_files.h"
#include "core/checkpoints/weight_files.h"
#include "core/model/transformer.h"

namespace plume {

// Reads ESM-2, ESM-1b, ESM-1v or ESM C. A tensor that is missing, misshapen or unknown is an error
// that names it. `files` must outlive the result.
absl::StatusOr<Transformer> LoadTransformer(const ModelFiles& model, const WeightFiles& files);

// For FindModelFiles: whether what has arrived so far is of a model that Plume can run.
absl::Status CheckDownload(const ModelFiles& model);

}  // namespace plume

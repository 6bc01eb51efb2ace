#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/engine.h"
#include "core/tasks/embed/protein_job.h"
#include "core/tasks/labels/label_head.h"

namespace plume {

// Leaves a LabelHead in `loaded`.
absl::Status AttachLabelHead(StoredHead stored, Transformer& model, LoadedHead& loaded);

struct AnnotatedProtein {
  ProteinResult protein;  // Without its embeddings.
  Annotations annotations;
};

// Admits the call, and delivers a result or an error for each sequence, in order.
absl::Status AnnotateProteins(
    Engine& engine, const LoadedModel& model, const LabelHead& head,
    std::span<const std::string_view> sequences, AnnotationQuery query,
    absl::FunctionRef<absl::Status(absl::StatusOr<AnnotatedProtein>)> deliver,
    StillWaiting still_waiting);

}  // namespace plume

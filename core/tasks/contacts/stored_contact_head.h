#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "core/engine/models.h"
#include "core/model/contact_head.h"
#include "core/model/head_folder.h"

namespace plume {

inline constexpr const char* kContactHeadKind = "contacts";

StoredHead ToStored(const ContactHead& head, size_t layers);

// Puts it in the place of the model's own.
absl::Status AttachContactHead(StoredHead stored, Transformer& model, LoadedHead& loaded);

}  // namespace plume

#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "core/model/contact_head.h"
#include "core/model/head_folder.h"

namespace plume {

inline constexpr const char* kContactHeadKind = "contacts";

StoredHead ToStored(const ContactHead& head, size_t layers);
absl::StatusOr<ContactHead> ContactHeadFrom(StoredHead stored, size_t layers, size_t heads);

}  // namespace plume

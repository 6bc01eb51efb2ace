#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/table.h"

namespace plume {

inline constexpr size_t kMaxWorkbookBytes = size_t{512} << 20;  // Unpacked.

// The one sheet of an .xlsx file that has the wanted titles, with its cells as text. Not yet
// tidied.
absl::StatusOr<Table> ReadWorkbook(const std::string& path, const WantedColumns& wanted);

}  // namespace plume

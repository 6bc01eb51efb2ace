#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "client/formats/array_writer.h"
#include "client/rpc/service.h"

namespace plume {

// A reply's tensor whose bytes are in an output's store.
struct StoredTensor {
  std::string_view name;
  uint64_t offset;
};

// Where the good results go.
class Output {
 public:
  virtual ~Output() = default;

  virtual absl::Status Add(const RecordInfo& record, const Reply& reply) = 0;

  // After at least one Add.
  virtual absl::Status Commit() { return absl::OkStatus(); }

  // For an output that holds a tensor as it came, which spares the journal a second copy: its file,
  // what the last Add put there, and a way to make sure that it is there.
  virtual PendingFile* store() { return nullptr; }
  virtual std::optional<StoredTensor> last_stored() const { return std::nullopt; }
  virtual absl::Status Flush() { return absl::OkStatus(); }
};

}  // namespace plume

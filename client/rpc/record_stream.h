#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/formats/record.h"
#include "client/rpc/batch_call.h"

namespace plume {

// Sends a file's records in batches of about `batch_bytes`, `in_flight` at a time, and hands
// each record to `consume` in the file's order. A sequence that was in this batch or the one before
// is not sent again. A record that could not be read gets a reply with that error. Stops at the
// first failure of the file, of a call or of `consume`.
absl::Status StreamRecords(RecordReader& reader, const BatchCall& call, size_t batch_bytes,
                           size_t in_flight,
                           absl::FunctionRef<absl::Status(const Record&, const Reply&)> consume);

}  // namespace plume

#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "client/formats/record.h"
#include "client/rpc/batch_call.h"

namespace plume {

// Takes the replies, on a thread that is neither the reader's nor a call's.
class ReplySink {
 public:
  virtual ~ReplySink() = default;

  // Records with one sequence may share a reply, so it must be left as it was found.
  virtual absl::Status Consume(const Record& record, Reply& reply) = 0;

  // After each batch, and before each wait for a reply.
  virtual absl::Status Flush() = 0;
};

// Sends a file's records in batches of about `batch_bytes`, `in_flight` at a time, while the next
// batch is read and an earlier one consumed. The sink gets the records in the file's order.
//
// A sequence that was in this batch or the one before is not sent again. A record that could not be
// read gets a reply with that error. Stops at the first failure of the file, a call or the sink.
absl::Status StreamRecords(RecordReader& reader, const BatchCall& call, size_t batch_bytes,
                           size_t in_flight, ReplySink& sink);

}  // namespace plume

// What the commands that run files of records through a model have in common.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "client/jobs/output.h"
#include "client/rpc/record_stream.h"

namespace plume {

struct JobOptions {
  std::string fasta;
  std::string output;  // Empty for standard output.
  std::string model;   // Empty for the default.
  std::string head;
  std::string long_policy = "window";
  bool resume = false;
  bool journal = true;
  size_t in_flight = 0;  // 0 for two calls per replica.
  size_t retry_seconds = 300;
};

// Reaches the service. Called once the input and output are known to be usable, since it may have a
// model to download and load.
using Connect = std::function<absl::StatusOr<std::unique_ptr<Service>>()>;

struct Job {
  template <typename Request>
  void SetRequest(const Request& given) {
    request = std::make_unique<Request>(given);
  }

  // Complete but for its inputs, and for its model, which is chosen later.
  std::unique_ptr<google::protobuf::Message> request;
  std::string options;  // What else must be the same for a run to resume another.
  std::function<void(size_t done, size_t total)> on_progress = IgnoreProgress;  // Within a record.
  v1::Capability needs = v1::CAPABILITY_EMBEDDINGS;  // Picks the model if none is named.
  std::string head_kind = "labels";  // What --head must be, in the commands that have it.
  double call_scale = 1;             // Of the bytes in a call, against those for plain sequences.
  size_t most_call_bytes = SIZE_MAX;
  bool first_word_ids = false;  // As `original_id`, with the whole header as `header`.
  std::vector<std::unique_ptr<Output>> outputs;
};

struct JobInput {
  RecordReader& reader;
  std::string unit;  // Of the records' `work`.
  size_t total;      // 0 if unknown.
};

// The fields that every request with sequences has.
template <typename Request>
Request BaseRequest(const JobOptions& options) {
  v1::LongPolicy policy = v1::LONG_POLICY_UNSPECIFIED;
  v1::LongPolicy_Parse("LONG_POLICY_" + absl::AsciiStrToUpper(options.long_policy), &policy);
  Request request;
  request.set_long_policy(policy);
  return request;
}

// Shows progress, warnings and failed records on stderr. The good records are committed even if
// some failed, though that is then an error. After any other error no output is.
absl::Status RunJob(const JobOptions& options, const Job& job, const JobInput& input,
                    const Connect& connect);

// The same for the records of options.fasta.
absl::Status RunFastaJob(const JobOptions& options, const Job& job, const Connect& connect);

}  // namespace plume

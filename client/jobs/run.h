#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "client/formats/record_keys.h"
#include "client/jobs/job.h"
#include "client/jobs/journal.h"
#include "client/jobs/messages.h"
#include "client/jobs/progress_bar.h"

namespace plume {

// All that decides a model's results, whatever it is called.
std::string Identity(const v1::Model& model);

// What becomes of a job's replies: keys, outputs, the journal, messages and progress.
class Run final : public ReplySink {
 public:
  // `model` is the identity that every reply must have. `journal` may be null.
  Run(const Job& job, std::string model, const JobInput& input, Journal* journal);

  // Consumes the records that an earlier run finished, and leaves `reader` after them.
  absl::Status Replay(RecordReader& reader);

  absl::Status Consume(const Record& record, Reply& reply) override;
  absl::Status Flush() override;

  absl::Status Finish(const std::string& destination);

 private:
  absl::Status CheckOrigin(const Record& record, std::string_view key, const Reply& reply);
  absl::Status Store(const Record& record, std::string key, Reply& reply);
  void Report(const Record& record, const RecordKeys::Key& key, const v1::Result& result);

  const Job& job_;
  const std::string model_;
  Journal* const journal_;
  const bool prints_to_terminal_;
  std::shared_ptr<const v1::Provenance> checked_;
  std::set<std::string> instruction_sets_;
  Messages messages_;
  ProgressBar bar_;
  RecordKeys keys_;
  size_t records_ = 0;
  size_t failed_ = 0;
  double work_ = 0;
};

}  // namespace plume

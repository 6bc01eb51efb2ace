#pragma once

#include <cstdint>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/jobs/journal_file.h"
#include "client/jobs/output.h"

namespace plume {

// The replies of a job so far, in OUT.resume. A result file cannot be continued after kill -9, but
// it can be written again from these. Arrays are not copied here: an entry says where its array
// lies in the unfinished result, which is kept as OUT.resume.data.
class Journal {
 public:
  struct Entry {
    bool IsFor(std::string_view sequence) const;

    uint64_t sequence_digest;
    Reply reply;
  };

  // With `resume`, offers the entries of an earlier run, which must have had the same `model` and
  // `options`. `store` is the file that arrays go to, or null, and must outlive the journal. Fails
  // if another process has the journal open.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(const std::string& output, bool resume,
                                                       const std::string& model,
                                                       const std::string& options,
                                                       PendingFile* store);

  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  // Removes the files unless they have something to resume.
  ~Journal();

  // The earlier run's entries, in order, up to the first that is not whole.
  absl::StatusOr<std::optional<Entry>> Replay();

  // Once those have been appended again and flushed, this run's files replace the earlier ones.
  absl::Status TakeOver();

  // Leaves `reply` as it was.
  absl::Status Append(std::string_view sequence, Reply& reply, std::optional<StoredTensor> stored);

  // From here on the entries outlast the process, if the store has been flushed too.
  absl::Status Flush();

  // The job has ended, so nothing is left to resume.
  void Finish() { worth_keeping_ = false; }

  bool worth_keeping() const { return worth_keeping_; }
  const std::string& path() const { return path_; }

 private:
  Journal(const std::string& output, PendingFile* store);

  absl::Status OpenEarlier(JournalFields header);

  const std::string path_;
  PendingFile* const store_;
  const std::string store_path_;  // Empty without a store.
  int lock_ = -1;
  bool worth_keeping_ = true;

  std::ifstream earlier_;
  size_t earlier_bytes_ = 0;
  bool earlier_is_version_1_ = false;
  std::ifstream earlier_store_;
  std::shared_ptr<const v1::Provenance> replayed_provenance_;

  std::unique_ptr<PendingFile> pending_;
  std::ofstream file_;
  JournalFields fields_;
  std::shared_ptr<const v1::Provenance> last_provenance_;
  size_t entries_ = 0;
  bool taken_over_ = false;
};

}  // namespace plume

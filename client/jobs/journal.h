#pragma once

#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/rpc/service.h"

namespace plume {

// The replies of a job so far, in OUT.resume. A result file cannot be continued after kill -9, but
// it can be written again from these. Entries have checksums, so a torn last one is just computed
// again.
class Journal {
 public:
  struct Entry {
    std::string sequence;
    Reply reply;
  };

  // With `resume`, keeps the entries of an earlier run, which must have had the same `model` and
  // `options`. Fails if another process has the journal open.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(const std::string& output, bool resume,
                                                       const std::string& model,
                                                       const std::string& options);

  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  // Removes the file unless it has something to resume.
  ~Journal();

  // The earlier run's entries, in order. Read them all before the first Append.
  absl::StatusOr<std::optional<Entry>> Replay();

  absl::Status Append(const std::string& sequence, const Reply& reply);

  // The job has ended, so nothing is left to resume.
  void Finish() { worth_keeping_ = false; }

  bool worth_keeping() const { return worth_keeping_; }
  const std::string& path() const { return path_; }

 private:
  using Fields = std::array<std::string, 3>;

  Journal(std::string path, FILE* file) : path_(std::move(path)), file_(file, std::fclose) {}

  // At the end or at a damaged entry, stays before it and gives nothing.
  std::optional<Fields> Read();
  absl::Status CutHere();
  absl::Status Write(const Fields& fields);

  std::string path_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  bool worth_keeping_ = true;
};

}  // namespace plume

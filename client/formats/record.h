#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <deque>
#include "absl/status/statusor.h"

namespace plume {

using Metadata =
    std::map<std::string,
             std::variant<int64_t, std::string, std::vector<int64_t>, std::vector<std::string>>>;

// One input of a job: a FASTA record, a row of a table, or a chain of a structure.
struct Record {
  std::string header;    // Valid UTF-8. Its first word becomes the key.
  std::string sequence;  // What the service is sent. For a chain, a serialised v1::Backbone.
  size_t line = 0;       // From 1, or 0 in a file that is not read by lines.
  absl::Status status;   // Why this record cannot be used. The next ones are not affected.
  std::string warning;
  std::string file;
  Metadata details;          // What else its outputs should say.
  double work = 0;           // Its part of the progress bar.
  double expected_work = 0;  // Of all records, as far as the reader can tell by now, or 0.
};

class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // Nothing at the end. An error means that the rest cannot be read.
  virtual absl::StatusOr<std::optional<Record>> Next() = 0;
};

// Records that are in memory already.
class RecordList final : public RecordReader {
 public:
  void Add(Record record) { records_.push_back(std::move(record)); }
  bool empty() const { return records_.empty(); }

  absl::StatusOr<std::optional<Record>> Next() override {
    if (empty()) return std::nullopt;
    Record record = std::move(records_.front());
    records_.pop_front();
    return record;
  }

 private:
  std::deque<Record> records_;
};

}  // namespace plume

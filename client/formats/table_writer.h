#pragma once

#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/pending_file.h"

namespace plume {

// Writes CSV if the path ends in .csv, and otherwise TSV. A cell that a spreadsheet would run as a
// formula gets an apostrophe before it.
class TableWriter {
 public:
  // An empty path is standard output. The titles are written with the first row.
  static absl::StatusOr<TableWriter> Create(const std::string& path,
                                            std::vector<std::string> titles);

  absl::Status Add(const std::vector<std::string>& cells);

  // Nothing appears at the path before this.
  absl::Status Commit();

 private:
  TableWriter() = default;

  void Write(const std::vector<std::string>& cells);

  std::unique_ptr<PendingFile> pending_;  // Null for standard output.
  std::ofstream file_;
  char separator_ = '\t';
  std::vector<std::string> unwritten_titles_;
};

// In lower case, with its dot.
std::string ExtensionOf(const std::string& path);

// Whether the path is for a table: .tsv, .csv, or empty.
bool IsTablePath(const std::string& path);

}  // namespace plume

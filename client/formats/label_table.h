#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

inline constexpr const char* kLabelTableHelp =
    "TSV or CSV with the columns id, sequence, labels and maybe split";

struct LabelRow {
  size_t line;
  std::string id;
  std::string sequence;
  std::vector<std::string> labels;
  std::string split;  // In lower case.
};

struct LabelTable {
  std::string name;
  bool has_split = false;
  std::vector<LabelRow> rows;

  // Such as "3895 'train', 491 'valid'".
  std::string CountSplits() const;
};

// A table with the columns id, sequence, labels (with ';' between them) and, optionally, split.
absl::StatusOr<LabelTable> ReadLabelTable(const std::string& path);

}  // namespace plume

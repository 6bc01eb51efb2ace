#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

inline constexpr const char* kLabelTableHelp =
    "TSV, CSV or .xlsx with the columns sequence and labels, and maybe id and split";

struct LabelRow {
  size_t line;
  std::string id;
  std::string sequence;
  std::vector<std::string> labels;
  std::string split;  // As SplitName gives it.
};

struct LabelTable {
  std::string name;
  bool has_split = false;
  std::vector<LabelRow> rows;  // One for each protein.
  std::string notes;           // Whole lines for the user, about how it was read.

  // Such as "3895 'train', 491 'valid'".
  std::string CountSplits() const;
};

absl::StatusOr<LabelTable> ReadLabelTable(const std::string& path);

}  // namespace plume

#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/table.h"

namespace plume {

struct LabelLists {
  std::vector<std::vector<std::string>> by_row;
  std::string notes;  // Whole lines, about what was taken to be meant.
};

// ';' and line breaks always part labels. Whether ',' and '|' do depends on the whole column, since
// a name may hold them. Lists as Python, R and JSON print them are read too.
absl::StatusOr<LabelLists> ReadLabelCells(const Table& table, size_t column);

// What R, pandas, SQL and spreadsheets write for no value.
bool IsMissing(std::string_view cell);

}  // namespace plume

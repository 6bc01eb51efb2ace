#include "client/jobs/training_data.h"

#include <filesystem>

#include "absl/strings/str_split.h"
#include "client/formats/label_table.h"
#include "client/formats/structure_file.h"
#include "core/base/status.h"

namespace plume {

absl::StatusOr<std::vector<TrainingRow>> ReadTrainingRows(const std::string& path,
                                                          const Reporter& reporter) {
  PLUME_ASSIGN_OR_RETURN(LabelTable table, ReadLabelTable(path));
  for (const std::string_view note : absl::StrSplit(table.notes, '\n', absl::SkipEmpty()))
    reporter.say(note);
  if (table.has_split) {
    reporter.say("Rows by split, of which only train and valid are used: " + table.CountSplits());
  }
  std::vector<TrainingRow> rows;
  for (LabelRow& row : table.rows) {
    if (table.has_split && row.split != "train" && row.split != "valid") continue;
    rows.push_back({absl::StrCat(table.name, ":", row.line, ": ", row.id), std::move(row.sequence),
                    std::move(row.labels), row.split == "valid"});
  }
  return rows;
}

absl::StatusOr<std::vector<TrainingChain>> ReadTrainingChains(
    const std::vector<std::string>& arguments, const std::string& default_chain,
    const Reporter& reporter) {
  std::vector<TrainingChain> chains;
  for (const std::string& argument : arguments) {
    std::error_code error;
    const size_t colon =
        std::filesystem::exists(argument, error) ? std::string::npos : argument.rfind(':');
    const std::string name =
        colon == std::string::npos ? default_chain : argument.substr(colon + 1);
    PLUME_ASSIGN_OR_RETURN(const auto files, ListStructureFiles({argument.substr(0, colon)}));
    for (const std::string& file : files) {
      PLUME_ASSIGN_OR_RETURN(ProteinChain chain, ReadProteinChain(file, name));
      if (!chain.warning.empty()) reporter.say(file + ": warning: " + chain.warning);
      chains.push_back({absl::StrCat(file, ", chain '", chain.name, "'"), std::move(chain.sequence),
                        std::move(chain.backbone)});
    }
  }
  return chains;
}

}  // namespace plume

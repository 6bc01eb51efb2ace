#include "client/jobs/table_output.h"

#include <utility>

#include "core/base/status.h"

namespace plume {
namespace {

class TableOutput final : public Output {
 public:
  TableOutput(TableWriter table, AddRows add_rows)
      : table_(std::move(table)), add_rows_(std::move(add_rows)) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    return add_rows_(record, reply, table_);
  }

  absl::Status Commit() override { return table_.Commit(); }

 private:
  TableWriter table_;
  AddRows add_rows_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Output>> CreateTableOutput(const std::string& path,
                                                          std::vector<std::string> titles,
                                                          AddRows add_rows) {
  PLUME_ASSIGN_OR_RETURN(TableWriter table, TableWriter::Create(path, std::move(titles)));
  return std::make_unique<TableOutput>(std::move(table), std::move(add_rows));
}

}  // namespace plume

#include "client/jobs/run.h"

#include <unistd.h>

#include <iostream>
#include <utility>

#include "core/base/status.h"

namespace plume {

std::string Identity(const v1::Model& model) {
  std::string identity = absl::StrCat(model.revision(), model.checksum(), " ", model.precision());
  for (const v1::Head& head : model.fitted_heads())
    absl::StrAppend(&identity, " ", head.checksum());
  return identity;
}

Run::Run(const Job& job, std::string model, const JobInput& input, Journal* journal)
    : job_(job),
      model_(std::move(model)),
      journal_(journal),
      prints_to_terminal_(isatty(STDOUT_FILENO) != 0),
      bar_(input.unit, input.total) {}

absl::Status Run::Replay(RecordReader& reader) {
  while (true) {
    PLUME_ASSIGN_OR_RETURN(std::optional<Journal::Entry> entry, journal_->Replay());
    if (!entry) break;
    PLUME_ASSIGN_OR_RETURN(const std::optional<Record> record, reader.Next());
    if (!record || !entry->IsFor(record->sequence)) {
      return absl::FailedPreconditionError(
          absl::StrCat("record ", records_ + 1, " of ", record ? record->file : "the input",
                       " is not the one in ", journal_->path(), "; drop --resume to start again"));
    }
    PLUME_RETURN_IF_ERROR(Consume(*record, entry->reply));
  }
  bar_.Restart(work_);
  std::cerr << "Resuming after " << records_ << " records\n";
  return Flush();
}

absl::Status Run::Consume(const Record& record, Reply& reply) {
  const RecordKeys::Key key = keys_.Assign(record.header, record.line);
  const v1::Result& result = reply.result;
  const bool reported = key.clashing_line != 0 || !record.warning.empty() || result.has_error() ||
                        !result.notices().empty();
  if (reported || prints_to_terminal_) bar_.Hide();
  PLUME_RETURN_IF_ERROR(CheckOrigin(record, key.key, reply));
  PLUME_RETURN_IF_ERROR(Store(record, key.key, reply));
  if (reported) {
    // So that a record which the user has heard of is never computed again.
    PLUME_RETURN_IF_ERROR(Flush());
    Report(record, key, result);
  }
  ++records_;
  failed_ += result.has_error() ? 1 : 0;
  work_ += record.work;
  if (record.expected_work > 0) bar_.set_total(record.expected_work);
  bar_.Update(work_);
  return absl::OkStatus();
}

absl::Status Run::CheckOrigin(const Record& record, std::string_view key, const Reply& reply) {
  if (reply.provenance == nullptr || reply.provenance == checked_) return absl::OkStatus();
  checked_ = reply.provenance;
  if (const std::string other = Identity(checked_->model()); other != model_) {
    return absl::FailedPreconditionError("the servers have different models: " + model_ + " and " +
                                         other);
  }
  const std::string& set = checked_->instruction_set();
  if (instruction_sets_.insert(set).second && instruction_sets_.size() > 1) {
    bar_.Hide();
    messages_.Say("warning", record, key,
                  "computed with " + set + ", unlike earlier records, so the last bits may differ");
  }
  return absl::OkStatus();
}

absl::Status Run::Store(const Record& record, std::string key, Reply& reply) {
  const v1::Result& result = reply.result;
  std::optional<StoredTensor> stored;
  if (!result.has_error()) {
    RecordInfo info = {std::move(key),    record.header,      result.input_length(),
                       result.windowed(), result.truncated(), record.details};
    if (job_.first_word_ids) {
      info.details["header"] = record.header;
      info.original_id = FirstWordOf(record.header);
    }
    for (const auto& output : job_.outputs) {
      PLUME_RETURN_IF_ERROR(output->Add(info, reply));
      if (output->store() != nullptr) stored = output->last_stored();
    }
  }
  return journal_ != nullptr ? journal_->Append(record.sequence, reply, stored) : absl::OkStatus();
}

void Run::Report(const Record& record, const RecordKeys::Key& key, const v1::Result& result) {
  if (key.clashing_line != 0) {
    messages_.Warn("same name", record, key.key,
                   absl::StrCat("the records on lines ", key.clashing_line, " and ", record.line,
                                " have the same name; both are kept, this one under a new key"));
  }
  if (!record.warning.empty()) messages_.Warn("input", record, key.key, record.warning);
  for (const v1::Notice& notice : result.notices()) messages_.Notice(notice, record, key.key);
  if (result.has_error()) messages_.Say("error", record, key.key, result.error().message());
}

absl::Status Run::Flush() {
  if (journal_ == nullptr) return absl::OkStatus();
  for (const auto& output : job_.outputs) PLUME_RETURN_IF_ERROR(output->Flush());
  return journal_->Flush();
}

absl::Status Run::Finish(const std::string& destination) {
  bar_.Hide();
  messages_.CountTheRest();
  if (failed_ < records_) {
    for (const auto& output : job_.outputs) PLUME_RETURN_IF_ERROR(output->Commit());
  }
  if (journal_ != nullptr) journal_->Finish();
  if (failed_ == records_) {
    return InvalidArgument("no record could be computed, so nothing was written");
  }
  if (!destination.empty()) {
    const size_t written = records_ - failed_;
    std::cerr << absl::StrCat("Wrote ", written, written == 1 ? " record" : " records", " to ",
                              destination, "\n");
  }
  if (failed_ > 0) return InvalidArgument(failed_, " of ", records_, " records failed");
  return absl::OkStatus();
}

}  // namespace plume

#include "client/jobs/job.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "absl/strings/str_join.h"
#include "client/formats/fasta_reader.h"
#include "client/formats/pending_file.h"
#include "client/formats/record_keys.h"
#include "client/jobs/journal.h"
#include "client/jobs/messages.h"
#include "client/jobs/progress_bar.h"
#include "core/base/status.h"

namespace plume {
namespace {

// All that decides a model's results, whatever it is called.
std::string Identity(const v1::Model& model) {
  std::string identity = absl::StrCat(model.revision(), model.checksum(), " ", model.precision());
  for (const v1::Head& head : model.fitted_heads())
    absl::StrAppend(&identity, " ", head.checksum());
  return identity;
}

// The one that is named, or else the first that can do the job and has its head.
absl::StatusOr<v1::Model> ChooseModel(const JobOptions& options, const Job& job,
                                      const v1::ListModelsResponse& listed) {
  const auto& [name, head] = std::tie(options.model, options.head);
  const auto is_wanted = [&](const v1::Head& fitted) {
    return fitted.name() == options.head && fitted.kind() == job.head_kind;
  };
  std::vector<std::string> names;
  for (const v1::Model& model : listed.models()) {
    if ((name.empty() ? std::ranges::count(model.capabilities(), job.needs) > 0
                      : name == model.name()) &&
        (head.empty() || std::ranges::any_of(model.fitted_heads(), is_wanted))) {
      return model;
    }
    names.push_back(model.name());
    for (const v1::Head& fitted : model.fitted_heads()) {
      absl::StrAppend(&names.back(), " with the ", fitted.kind(), " head '", fitted.name(), "'");
    }
  }
  return absl::NotFoundError(
      absl::StrCat("the server has no model ", name.empty() ? "for this command" : "'" + name + "'",
                   head.empty() ? "" : " with the " + job.head_kind + " head '" + head + "'",
                   "; it has ", absl::StrJoin(names, ", ")));
}

// Each of two such calls has the workers' next batches ready, with as many again to hide the time
// between one call and the next.
size_t CallBytes(const v1::ListModelsResponse& service, const Job& job) {
  constexpr size_t kFewestTokens = 1024;
  return static_cast<size_t>(4 * job.call_scale *
                             std::max<size_t>(service.tokens_at_once(), kFewestTokens));
}

class Run final : public ReplySink {
 public:
  // `journal` may be null.
  Run(const Job& job, std::string model, const JobInput& input, Journal* journal)
      : job_(job), journal_(journal), model_(std::move(model)), bar_(input.unit, input.total) {}

  // Consumes the records that an earlier run finished, and leaves `reader` after them.
  absl::Status Replay(RecordReader& reader) {
    Journal& journal = *journal_;
    while (true) {
      PLUME_ASSIGN_OR_RETURN(const std::optional<Journal::Entry> entry, journal.Replay());
      if (!entry) break;
      PLUME_ASSIGN_OR_RETURN(const std::optional<Record> record, reader.Next());
      if (!record || record->sequence != entry->sequence) {
        return absl::FailedPreconditionError(
            absl::StrCat("record ", records_ + 1, " of ", record ? record->file : "the input",
                         " is not the one in ", journal.path(), "; drop --resume to start again"));
      }
      PLUME_RETURN_IF_ERROR(Take(*record, entry->reply));
    }
    bar_.Restart(work_);
    std::cerr << "Resuming after " << records_ << " records\n";
    return absl::OkStatus();
  }

  absl::Status Consume(const Record& record, Reply& reply) override {
    PLUME_RETURN_IF_ERROR(Take(record, reply));
    return journal_ != nullptr ? journal_->Append(record.sequence, reply) : absl::OkStatus();
  }

  absl::Status Flush() override { return absl::OkStatus(); }

  absl::Status Take(const Record& record, const Reply& reply) {
    const v1::Result& result = reply.result;
    const auto [key, clashing_line] = keys_.Assign(record.header, record.line);
    if (prints_to_terminal_ || clashing_line != 0 || !record.warning.empty() ||
        result.has_error() || !result.notices().empty()) {
      bar_.Hide();
    }
    PLUME_RETURN_IF_ERROR(CheckOrigin(record, key, reply));
    if (clashing_line != 0) {
      messages_.Warn("same name", record, key,
                     absl::StrCat("the records on lines ", clashing_line, " and ", record.line,
                                  " have the same name; both are kept, this one under a new key"));
    }
    if (!record.warning.empty()) messages_.Warn("header", record, key, record.warning);
    for (const v1::Notice& notice : result.notices()) messages_.Notice(notice, record, key);

    ++records_;
    if (result.has_error()) {
      ++failed_;
      messages_.Say("error", record, key, result.error().message());
    } else {
      const RecordInfo info = {key,
                               record.header,
                               result.input_length(),
                               result.windowed(),
                               result.truncated(),
                               record.details};
      for (const auto& output : job_.outputs) PLUME_RETURN_IF_ERROR(output->Add(info, reply));
    }
    work_ += record.work;
    if (record.expected_work > 0) bar_.set_total(record.expected_work);
    bar_.Update(work_);
    return absl::OkStatus();
  }

  absl::Status Finish(const std::string& destination) {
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

 private:
  absl::Status CheckOrigin(const Record& record, std::string_view key, const Reply& reply) {
    if (reply.provenance == nullptr || reply.provenance == checked_) return absl::OkStatus();
    checked_ = reply.provenance;
    if (const std::string other = Identity(checked_->model()); other != model_) {
      return absl::FailedPreconditionError("the servers have different models: " + model_ +
                                           " and " + other);
    }
    const std::string& set = checked_->instruction_set();
    if (instruction_sets_.insert(set).second && instruction_sets_.size() > 1) {
      bar_.Hide();
      messages_.Say(
          "warning", record, key,
          "computed with " + set + ", unlike earlier records, so the last bits may differ");
    }
    return absl::OkStatus();
  }

  const Job& job_;
  Journal* journal_;
  const bool prints_to_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::shared_ptr<const v1::Provenance> checked_;
  std::string model_;
  std::set<std::string> instruction_sets_;
  Messages messages_;
  ProgressBar bar_;
  RecordKeys keys_;
  size_t records_ = 0;
  size_t failed_ = 0;
  double work_ = 0;
};

}  // namespace

absl::Status RunFastaJob(const JobOptions& options, const Job& job, const Connect& connect) {
  PLUME_ASSIGN_OR_RETURN(FastaReader reader, FastaReader::Open(options.fasta));
  if (!reader.warning().empty()) {
    std::cerr << absl::StrCat(reader.name(), ": warning: ", reader.warning(), "\n");
  }
  return RunJob(options, job, {reader, "residues", 0}, connect);
}

absl::Status RunJob(const JobOptions& options, const Job& job, const JobInput& input,
                    const Connect& connect) {
  RecordReader& reader = input.reader;
  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Service> service, connect());
  PLUME_ASSIGN_OR_RETURN(const v1::ListModelsResponse listed, service->ListModels());
  PLUME_ASSIGN_OR_RETURN(const v1::Model model, ChooseModel(options, job, listed));
  const std::string identity = Identity(model);

  std::unique_ptr<Journal> journal;
  if (options.journal && !options.output.empty()) {
    PLUME_ASSIGN_OR_RETURN(journal, Journal::Open(options.output, options.resume, identity,
                                                  job.options + job.request->SerializeAsString()));
  }
  if (!options.output.empty()) PendingFile::RemoveLeftovers(options.output);
  Run run(job, identity, input, journal.get());
  if (options.resume && journal != nullptr) PLUME_RETURN_IF_ERROR(run.Replay(reader));

  // Replicas may call their default model by different names.
  if (const auto* field = job.request->GetDescriptor()->FindFieldByName("model")) {
    job.request->GetReflection()->SetString(job.request.get(), field,
                                            options.head.empty() ? options.model : model.name());
  }
  absl::Status status =
      StreamRecords(reader,
                    WithRetries(CallWith(*service, *job.request, job.on_progress),
                                absl::Seconds(options.retry_seconds)),
                    CallBytes(listed, job),
                    options.in_flight > 0 ? options.in_flight : 2 * service->replicas(), run);
  if (status.ok()) return run.Finish(options.output);
  if (journal == nullptr || !journal->worth_keeping()) return status;
  return {status.code(), absl::StrCat(status.message(), "\nThe finished records are in ",
                                      journal->path(), "; add --resume to go on")};
}

}  // namespace plume

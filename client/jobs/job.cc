#include "client/jobs/job.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_join.h"
#include "client/formats/fasta_reader.h"
#include "client/formats/pending_file.h"
#include "client/jobs/run.h"
#include "core/base/status.h"

namespace plume {
namespace {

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
  const size_t tokens = std::max<size_t>(service.tokens_at_once(), kFewestTokens);
  return std::min(static_cast<size_t>(4 * job.call_scale * tokens), job.most_call_bytes);
}

absl::StatusOr<std::unique_ptr<Journal>> OpenJournal(const JobOptions& options, const Job& job,
                                                     const std::string& model) {
  if (!options.journal || options.output.empty()) return nullptr;
  PendingFile* store = nullptr;
  for (const auto& output : job.outputs) {
    if (output->store() != nullptr) store = output->store();
  }
  return Journal::Open(options.output, options.resume, model,
                       job.options + job.request->SerializeAsString(), store);
}

}  // namespace

absl::Status RunFastaJob(const JobOptions& options, const Job& job, const Connect& connect) {
  PLUME_ASSIGN_OR_RETURN(FastaReader reader, FastaReader::Open(options.fasta));
  std::cerr << reader.TakeNotes();
  absl::Status status = RunJob(options, job, {reader, "residues", 0}, connect);
  std::cerr << reader.TakeNotes();
  return status;
}

absl::Status RunJob(const JobOptions& options, const Job& job, const JobInput& input,
                    const Connect& connect) {
  RecordReader& reader = input.reader;
  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Service> service, connect());
  PLUME_ASSIGN_OR_RETURN(const v1::ListModelsResponse listed, service->ListModels());
  PLUME_ASSIGN_OR_RETURN(const v1::Model model, ChooseModel(options, job, listed));
  const std::string identity = Identity(model);

  PLUME_ASSIGN_OR_RETURN(const std::unique_ptr<Journal> journal,
                         OpenJournal(options, job, identity));
  if (!options.output.empty()) PendingFile::RemoveLeftovers(options.output);
  Run run(job, identity, input, journal.get());
  if (options.resume && journal != nullptr) PLUME_RETURN_IF_ERROR(run.Replay(reader));
  if (journal != nullptr) PLUME_RETURN_IF_ERROR(journal->TakeOver());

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
  run.Flush().IgnoreError();  // It may be the disk that failed.
  return {status.code(), absl::StrCat(status.message(), "\nThe finished records are in ",
                                      journal->path(), "; add --resume to go on")};
}

}  // namespace plume

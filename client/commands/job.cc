#include "client/commands/job.h"

#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <map>

#include "absl/strings/str_replace.h"
#include "client/formats/record_keys.h"
#include "core/base/progress_bar.h"
#include "core/base/status.h"

namespace plume {
namespace {

// Lists every failure, and the first few warnings of each kind.
class Messages {
 public:
  explicit Messages(std::string file) : file_(std::move(file)) {}

  void Say(std::string_view level, const FastaRecord& record, std::string_view key,
           std::string_view text) const {
    std::cerr << absl::StrCat(file_, ":", record.line, ": ", level, ": ", key, ": ", text, "\n");
  }

  void Warn(const std::string& kind, const FastaRecord& record, std::string_view key,
            std::string_view text) {
    if (++counts_[kind] <= kShownPerKind) Say("warning", record, key, text);
  }

  void Notice(const v1::Notice& notice, const FastaRecord& record, std::string_view key) {
    if (notice.kind() != v1::NOTICE_KIND_GAPS_DROPPED) {
      Warn(v1::NoticeKind_Name(notice.kind()), record, key, notice.message());
    } else if (!std::exchange(noted_gaps_, true)) {
      // An alignment has gaps in nearly every record.
      std::cerr << absl::StrCat(file_, ": note: ", notice.message(), "\n");
    }
  }

  void CountTheRest() const {
    for (const auto& [kind, count] : counts_) {
      if (count <= kShownPerKind) continue;
      const std::string words = absl::StrReplaceAll(kind, {{"NOTICE_KIND_", ""}, {"_", " "}});
      std::cerr << absl::StrCat(file_, ": warning: ", absl::AsciiStrToLower(words), ": ",
                                count - kShownPerKind, " more records\n");
    }
  }

 private:
  static constexpr size_t kShownPerKind = 10;

  std::string file_;
  std::map<std::string, size_t> counts_;
  bool noted_gaps_ = false;
};

// Gives the progress bar its total, and finds a damaged file before hours are spent on it. A pipe
// can be read only once, and counts as 0.
absl::StatusOr<size_t> CountResidues(const std::string& path) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_regular_file(path, error)) return 0;
  PLUME_ASSIGN_OR_RETURN(FastaReader reader, FastaReader::Open(path));
  for (size_t residues = 0;;) {
    PLUME_ASSIGN_OR_RETURN(const std::optional<FastaRecord> record, reader.Next());
    if (!record) return residues;
    residues += record->sequence.size();
  }
}

class Run {
 public:
  Run(const Job& job, const std::string& file, size_t total_residues)
      : job_(job), messages_(file), bar_("residues", total_residues) {}

  absl::Status Consume(const FastaRecord& record, const Reply& reply) {
    const v1::Result& result = reply.result;
    const auto [key, clashing_line] = keys_.Assign(record.header, record.line);
    if (isatty(STDOUT_FILENO) != 0 || clashing_line != 0 || !record.warning.empty() ||
        result.has_error() || !result.notices().empty()) {
      bar_.Hide();
    }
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
      const RecordInfo info = {key, record.header, result.input_length(), result.windowed(),
                               result.truncated()};
      for (const auto& output : job_.outputs) PLUME_RETURN_IF_ERROR(output->Add(info, reply));
    }
    residues_ += record.sequence.size();
    bar_.Update(residues_);
    return absl::OkStatus();
  }

  absl::Status Finish(const std::string& destination) {
    bar_.Hide();
    messages_.CountTheRest();
    if (failed_ == records_) {
      return InvalidArgument("no record could be computed, so nothing was written");
    }
    for (const auto& output : job_.outputs) PLUME_RETURN_IF_ERROR(output->Commit());
    if (!destination.empty()) {
      const size_t written = records_ - failed_;
      std::cerr << absl::StrCat("Wrote ", written, written == 1 ? " record" : " records", " to ",
                                destination, "\n");
    }
    if (failed_ > 0) return InvalidArgument(failed_, " of ", records_, " records failed");
    return absl::OkStatus();
  }

 private:
  const Job& job_;
  Messages messages_;
  ProgressBar bar_;
  RecordKeys keys_;
  size_t records_ = 0;
  size_t failed_ = 0;
  size_t residues_ = 0;
};

}  // namespace

absl::Status RunJob(const JobOptions& options, const Job& job, const Connect& connect) {
  PLUME_ASSIGN_OR_RETURN(const size_t total_residues, CountResidues(options.fasta));
  PLUME_ASSIGN_OR_RETURN(FastaReader reader, FastaReader::Open(options.fasta));
  if (!reader.warning().empty()) {
    std::cerr << absl::StrCat(reader.name(), ": warning: ", reader.warning(), "\n");
  }
  PLUME_ASSIGN_OR_RETURN(const std::shared_ptr<grpc::Channel> channel, connect());
  const Client client(channel);
  Run run(job, reader.name(), total_residues);
  PLUME_RETURN_IF_ERROR(StreamRecords(
      reader, job.make_call(client), job.batch_residues,
      [&](const FastaRecord& record, const Reply& reply) { return run.Consume(record, reply); }));
  return run.Finish(options.output);
}

}  // namespace plume

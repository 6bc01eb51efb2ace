// plume score

#include <iostream>
#include <utility>

#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/formats/fasta_reader.h"
#include "client/formats/table_reader.h"
#include "client/formats/table_writer.h"
#include "client/formats/variant_picture.h"
#include "client/jobs/progress_bar.h"
#include "core/base/status.h"
#include "core/tasks/variants/notation.h"

namespace plume {
namespace {

struct ScoreOptions {
  std::string variants;  // A table. Empty for every substitution.
  int32_t offset = 1;
  std::string method = "masked-marginals";
  std::string png;
};

constexpr const char* kVariantColumn = "mutant";
constexpr const char* kScoreColumn = "plume_score";

absl::StatusOr<Record> ReadWildType(const std::string& path) {
  PLUME_ASSIGN_OR_RETURN(FastaReader reader, FastaReader::Open(path));
  PLUME_ASSIGN_OR_RETURN(std::optional<Record> first, reader.Next());
  PLUME_ASSIGN_OR_RETURN(const std::optional<Record> second, reader.Next());
  std::cerr << reader.TakeNotes();
  if (first && !second) return *std::move(first);
  return InvalidArgument(reader.name(), first ? " has more than one record" : " has no protein",
                         "; give the wild type alone");
}

// The user's table with the scores added, or the variants that the server listed.
class Scores final : public Output {
 public:
  Scores(Table table, TableWriter writer, std::string path, const ScoreOptions& options)
      : table_(std::move(table)),
        writer_(std::move(writer)),
        path_(std::move(path)),
        options_(options) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    const auto& scores = reply.result.variant_scores();
    PLUME_RETURN_IF_ERROR(ReportFailures(scores));
    for (int i = 0; i < scores.size(); ++i) {
      std::vector<std::string> cells =
          table_.rows.empty() ? std::vector{scores[i].variant()} : table_.rows[i].cells;
      cells.push_back(scores[i].has_error() ? "" : absl::StrCat(scores[i].score()));
      PLUME_RETURN_IF_ERROR(writer_.Add(cells));
    }
    PLUME_RETURN_IF_ERROR(writer_.Commit());
    if (!path_.empty())
      std::cerr << "Wrote " << scores.size() - failed_ << " scores to " << path_ << '\n';
    if (!options_.png.empty()) PLUME_RETURN_IF_ERROR(Draw(record, reply));
    if (failed_ == 0) return absl::OkStatus();
    return InvalidArgument(failed_, " of ", scores.size(), " rows have no score");
  }

 private:
  absl::Status ReportFailures(const google::protobuf::RepeatedPtrField<v1::VariantScore>& scores) {
    constexpr size_t kMostListed = 20;
    if (!table_.rows.empty() && scores.size() != table_.rows.size()) {
      return absl::InternalError("the server did not answer every row");
    }
    for (int i = 0; i < table_.rows.size(); ++i) {
      if (!scores[i].has_error() || ++failed_ > kMostListed) continue;
      std::cerr << absl::StrCat(table_.name, ":", table_.rows[i].line,
                                ": error: ", scores[i].variant(), ": ", scores[i].error().message(),
                                "\n");
    }
    if (failed_ < scores.size()) return absl::OkStatus();
    return InvalidArgument("none of the ", failed_,
                           " variants could be scored, so nothing was written");
  }

  absl::Status Draw(const RecordInfo& record, const Reply& reply) const {
    std::vector<NamedScore> scores;
    for (const v1::VariantScore& scored : reply.result.variant_scores()) {
      if (!scored.has_error()) scores.push_back({scored.variant(), scored.score()});
    }
    return WriteVariantPicture(options_.png, absl::StrCat(record.key, "  (", options_.method, ")"),
                               reply.result.residues(), options_.offset, scores);
  }

  Table table_;
  TableWriter writer_;
  std::string path_;
  const ScoreOptions& options_;
  size_t failed_ = 0;
};

absl::Status RunScore(const JobOptions& common, const ScoreOptions& options,
                      const Connect& connect) {
  PLUME_ASSIGN_OR_RETURN(const Record wild_type, ReadWildType(common.fasta));
  v1::ScoreVariantsRequest request;
  request.set_wild_type(wild_type.sequence);
  request.set_offset(options.offset);
  if (options.method == "wt-marginals") request.set_method(v1::SCORING_METHOD_WT_MARGINALS);

  const WantedColumn variants = {{kVariantColumn, "hgvs_pro", "mutants", "mutation", "mutations",
                                  "variant", "variants", "hgvsp", "aa_substitutions"},
                                 true,
                                 [](std::string_view cell) { return ParseNotation(cell).ok(); }};
  Table table = {.titles = {kVariantColumn}};
  if (!options.variants.empty()) {
    PLUME_ASSIGN_OR_RETURN(table, ReadTable(options.variants, {variants}));
  }
  if (table.Column(kScoreColumn)) {
    return InvalidArgument(table.name, " has a column ", kScoreColumn,
                           " already; rename or remove it");
  }
  const size_t column = table.Column(variants).value_or(0);
  for (const Table::Row& row : table.rows) request.add_variants(Trimmed(row.cells[column]));
  std::vector<std::string> titles = table.titles;
  titles.emplace_back(kScoreColumn);
  PLUME_ASSIGN_OR_RETURN(TableWriter writer, TableWriter::Create(common.output, std::move(titles)));
  for (const std::string& path : {common.output, options.png}) {
    if (!path.empty()) PendingFile::RemoveLeftovers(path);
  }
  // Finds out now, not after the computing, whether the picture can be written.
  if (!options.png.empty()) PLUME_RETURN_IF_ERROR(PendingFile::Create(options.png).status());

  Job job = {.on_progress = std::bind_front(TerminalReporter().progress, "sites")};
  job.SetRequest(request);
  job.outputs.push_back(
      std::make_unique<Scores>(std::move(table), std::move(writer), common.output, options));
  RecordList records;
  records.Add(wild_type);
  // One record leaves nothing to resume, and its output reports for itself.
  JobOptions unjournaled = common;
  unjournaled.output.clear();
  return RunJob(unjournaled, job, {records, "residues", 0}, connect);
}

Action DefineScore(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, kDefaultModel);
  auto options = std::make_shared<ScoreOptions>();
  job->AddFasta();
  job->AddOutput("A .csv or .tsv file (default: print the table)");
  command
      .add_option("--variants", options->variants,
                  "With a column 'mutant' or 'hgvs_pro' (default: every substitution)")
      ->type_name("TABLE");
  command.add_option("--offset", options->offset, "The number of the first residue")
      ->type_name("N")
      ->capture_default_str();
  command.add_option("--method", options->method, "wt-marginals needs one pass, not one per site")
      ->check(CLI::IsMember({"masked-marginals", "wt-marginals"}))
      ->capture_default_str();
  command.add_option("--png", options->png, "Draw a heat map of the single substitutions")
      ->type_name("FILE");
  return [=] { return job->Run(RunScore, *options); };
}

const Command kScore("score", "Score substitutions of the one protein in a FASTA file",
                     DefineScore);

}  // namespace
}  // namespace plume

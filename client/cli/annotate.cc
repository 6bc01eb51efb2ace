// plume annotate

#include <filesystem>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/formats/attention_picture.h"
#include "client/formats/canvas.h"
#include "client/jobs/table_output.h"
#include "core/base/status.h"

namespace plume {
namespace {

struct AnnotateOptions {
  uint32_t top = 0;  // 0 for the labels that reach their thresholds.
  uint32_t residues = 5;
  std::string png_folder;
};

class AttentionPictures final : public Output {
 public:
  explicit AttentionPictures(std::filesystem::path folder) : folder_(std::move(folder)) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    constexpr int kMostTracks = 12;
    const auto& annotations = reply.result.annotations();
    if (annotations.empty()) return absl::OkStatus();
    PLUME_ASSIGN_OR_RETURN(const v1::Tensor* tensor, reply.Find("attention"));
    const std::vector<float> attention = ValuesOf<float>(*tensor);
    const size_t length = attention.size() / annotations.size();
    std::vector<AttentionTrack> tracks;
    tracks.reserve(kMostTracks);
    for (int i = 0; i < std::min(annotations.size(), kMostTracks); ++i) {
      tracks.push_back({absl::StrFormat("%s  (probability %.2f)", annotations[i].label(),
                                        annotations[i].probability()),
                        std::span(attention).subspan(i * length, length)});
    }
    return WriteAttentionPicture(folder_ / (record.key + ".png"),
                                 absl::StrCat(record.key, "  (", length, " residues)"), tracks,
                                 length);
  }

 private:
  std::filesystem::path folder_;
};

absl::Status RunAnnotate(const JobOptions& common, const AnnotateOptions& options,
                         const Connect& connect) {
  v1::AnnotateRequest request;
  request.set_head(common.head);
  request.set_top(options.top);
  request.set_residues(options.residues);
  request.set_attention(!options.png_folder.empty());
  Job job = {.needs = v1::CAPABILITY_LABELS};
  job.SetRequest(request);

  size_t unlabelled = 0;
  const auto add_rows = [&](const RecordInfo& record, const Reply& reply, TableWriter& table) {
    if (reply.result.annotations().empty()) ++unlabelled;
    for (const v1::Annotation& found : reply.result.annotations()) {
      PLUME_RETURN_IF_ERROR(table.Add({record.key, found.label(), absl::StrCat(found.probability()),
                                       absl::StrJoin(found.residues(), ";")}));
    }
    return absl::OkStatus();
  };
  PLUME_ASSIGN_OR_RETURN(
      job.outputs.emplace_back(),
      CreateTableOutput(common.output, {"id", "label", "probability", "residues"}, add_rows));
  if (request.attention()) {
    PLUME_RETURN_IF_ERROR(CreatePictureFolder(options.png_folder));
    job.outputs.push_back(std::make_unique<AttentionPictures>(options.png_folder));
  }
  absl::Status status = RunFastaJob(common, job, connect);
  if (unlabelled > 0) {
    std::cerr << "Records with no row, since no label reached its threshold: " << unlabelled
              << ". --top N lists the best labels of each.\n";
  }
  return status;
}

Action DefineAnnotate(CLI::App& command) {
  auto job = LabelJobFlags(command);
  auto options = std::make_shared<AnnotateOptions>();
  job->AddFasta();
  job->AddResumableOutput("A .tsv or .csv file (default: print the table)");
  command
      .add_option("--top", options->top,
                  "The N most probable labels (default: those over their thresholds)")
      ->type_name("N")
      ->check(CLI::Range(1U, UINT32_MAX).description(""));
  command.add_option("--residues", options->residues, "How many residues to list for a label")
      ->type_name("N")
      ->capture_default_str();
  command
      .add_option("--png", options->png_folder, "Draw each protein's attention into this folder")
      ->type_name("DIR");
  return [=] { return job->Run(RunAnnotate, *options); };
}

const Command kAnnotate("annotate",
                        "Predict labels for a FASTA file, with the residues behind them",
                        DefineAnnotate);

}  // namespace
}  // namespace plume

// plume tokenize

#include <deque>
#include <utility>

#include "absl/strings/str_replace.h"
#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/formats/line_reader.h"
#include "client/formats/structure_file.h"
#include "client/jobs/array_output.h"
#include "client/jobs/table_output.h"
#include "core/base/status.h"
#include "core/tasks/structure/tokenize_structure.h"

namespace plume {
namespace {

struct TokenizeOptions {
  std::vector<std::string> structures;  // Files and folders.
  std::vector<std::string> chains;      // Empty for every protein chain.
  std::string numbering = "sequential";
  bool latents = false;
};

// A record for each chain, or one with the error of a file that gives none.
class ChainReader final : public RecordReader {
 public:
  ChainReader(const std::vector<std::string>& files, const TokenizeOptions& options)
      : files_(files.begin(), files.end()), options_(options) {}

  absl::StatusOr<std::optional<Record>> Next() override {
    if (records_.empty() && !files_.empty()) {
      Read(files_.front());
      files_.pop_front();
    }
    return records_.Next();
  }

 private:
  void Read(const std::string& path) {
    const std::string file = Printable(path);
    const std::string name = absl::StrReplaceAll(StructureName(file), {{" ", "_"}});
    const auto chains = ReadProteinChains(path, options_.chains);
    if (!chains.ok()) {
      records_.Add({.header = name, .status = chains.status(), .file = file, .work = 1});
      return;
    }
    for (const ProteinChain& chain : *chains) {
      v1::Backbone backbone;
      backbone.mutable_coordinates()->Add(chain.backbone.begin(), chain.backbone.end());
      if (options_.numbering == "author") {
        backbone.mutable_residue_numbers()->Add(chain.numbers.begin(), chain.numbers.end());
      }
      records_.Add({.header = chain.name.empty() ? name : name + "_" + chain.name,
                    .sequence = backbone.SerializeAsString(),
                    .status = chain.CheckHasWholeResidue(),
                    .warning = chain.warning,
                    .file = file,
                    .details = {{"file", file},
                                {"chain", chain.name},
                                {"residues", chain.residues},
                                {"amino_acids", chain.sequence}},
                    .work = 1.0 / chains->size()});
    }
  }

  std::deque<std::string> files_;
  const TokenizeOptions& options_;
  RecordList records_;
};

absl::Status AddTokenRows(const RecordInfo& record, const Reply& reply, TableWriter& table) {
  PLUME_ASSIGN_OR_RETURN(const v1::Tensor* tensor, reply.Find("tokens"));
  const std::vector<int32_t> tokens = ValuesOf<int32_t>(*tensor);
  const auto text = [&](const char* name) -> const std::string& {
    return std::get<std::string>(record.details.at(name));
  };
  const auto& residues = std::get<std::vector<std::string>>(record.details.at("residues"));
  for (size_t i = 0; i < residues.size(); ++i) {
    PLUME_RETURN_IF_ERROR(
        table.Add({text("file"), text("chain"), residues[i], text("amino_acids").substr(i, 1),
                   absl::StrCat(tokens.at(i))}));
  }
  return absl::OkStatus();
}

absl::Status RunTokenize(const JobOptions& common, const TokenizeOptions& options,
                         const Connect& connect) {
  PLUME_ASSIGN_OR_RETURN(const auto files, ListStructureFiles(options.structures));
  v1::TokenizeStructureRequest request;
  request.set_latents(options.latents);
  // A residue is sent as nine floats, and a call takes an eighth as many.
  Job job = {.needs = v1::CAPABILITY_STRUCTURE_TOKENS, .call_scale = sizeof(float) * 9 / 8.0};
  job.SetRequest(request);

  if (!IsTablePath(common.output)) {
    PLUME_ASSIGN_OR_RETURN(
        job.outputs.emplace_back(),
        CreateArrayOutput(common.output, options.latents ? "latents" : "tokens",
                          ArrayLayout::kPerRecord, {{"numbering", options.numbering}}));
  } else if (options.latents) {
    return InvalidArgument("--latents gives an array for each chain; add -o OUT.h5 or -o OUT.npz");
  } else {
    PLUME_ASSIGN_OR_RETURN(
        job.outputs.emplace_back(),
        CreateTableOutput(common.output, {"file", "chain", "residue", "amino_acid", "token"},
                          AddTokenRows));
  }
  ChainReader reader(files, options);
  return RunJob(common, job, {reader, "files", files.size()}, connect);
}

Action DefineTokenize(CLI::App& command) {
  auto job = std::make_shared<JobFlags>(command, kDefaultStructureModel);
  auto options = std::make_shared<TokenizeOptions>();
  command
      .add_option("STRUCTURES", options->structures,
                  "PDB or mmCIF files, gzipped or not, or folders")
      ->required();
  job->AddResumableOutput("A .tsv, .h5 or .npz file (default: print the table)");
  command.add_option("--chain", options->chains, "Such as A or H,L (default: every protein chain)")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--numbering", options->numbering, "author lets gaps in the numbers count")
      ->check(CLI::IsMember({"sequential", "author"}))
      ->capture_default_str();
  command.add_flag("--latents", options->latents, "Write the vectors behind the tokens instead");
  return [=] { return job->Run(RunTokenize, *options); };
}

const Command kTokenize("tokenize", "Turn PDB and mmCIF files into ESM3 structure tokens",
                        DefineTokenize);

}  // namespace
}  // namespace plume

// plume embed

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/jobs/array_output.h"
#include "core/base/status.h"

namespace plume {
namespace {

struct EmbedOptions {
  std::string pooling;  // Empty for the mean, or for none with `logits`.
  std::vector<int32_t> layers;
  bool logits = false;
  std::string dtype = "float32";
  bool matrix = false;
  std::string original_id = "header";
};

// A line per record: its shape and first values.
class Summary final : public Output {
 public:
  explicit Summary(std::string tensor) : tensor_(std::move(tensor)) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    constexpr size_t kShown = 4;
    PLUME_ASSIGN_OR_RETURN(const v1::Tensor* tensor, reply.Find(tensor_));
    const std::vector<float> values = ValuesOf<float>(*tensor);
    std::cout << absl::StreamFormat("%s: %d residues, %s [%s]:", record.key,
                                    reply.result.residues().size(), tensor_,
                                    absl::StrJoin(tensor->shape(), ", "));
    for (size_t i = 0; i < std::min(kShown, values.size()); ++i) {
      std::cout << absl::StreamFormat(" %.4f", values[i]);
    }
    std::cout << " ...\n";
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    std::cerr << "To keep them, add -o OUT.h5 or -o OUT.npz\n";
    return absl::OkStatus();
  }

 private:
  std::string tensor_;
};

absl::Status CheckOptions(const JobOptions& common, const EmbedOptions& options,
                          const std::string& pooling) {
  if (options.logits && (pooling != "none" || !options.layers.empty())) {
    return InvalidArgument(
        "--logits gives a row per residue in place of embeddings, and takes no --layers or "
        "--pooling; run twice for both");
  }
  if (options.matrix && pooling == "none") {
    return InvalidArgument("--matrix needs one vector per record: use --pooling mean or cls");
  }
  if (common.output.empty() && (options.matrix || options.dtype != "float32")) {
    return InvalidArgument("--matrix and --dtype describe a file; add -o OUT.h5 or -o OUT.npz");
  }
  if (options.original_id != "header" && (options.matrix || common.output.empty())) {
    return InvalidArgument(
        "--original-id describes each record's own array; give -o, and no --matrix");
  }
  return absl::OkStatus();
}

absl::Status RunEmbed(const JobOptions& common, const EmbedOptions& options,
                      const Connect& connect) {
  std::string pooling = options.pooling;
  if (pooling.empty()) pooling = options.logits ? "none" : "mean";
  PLUME_RETURN_IF_ERROR(CheckOptions(common, options, pooling));

  auto request = BaseRequest<v1::EmbedRequest>(common);
  v1::Pooling parsed = v1::POOLING_UNSPECIFIED;
  v1::Pooling_Parse("POOLING_" + absl::AsciiStrToUpper(pooling), &parsed);
  request.set_pooling(parsed);
  request.mutable_layers()->Add(options.layers.begin(), options.layers.end());
  request.set_logits(options.logits);
  request.set_omit_embeddings(options.logits);
  if (options.dtype == "float16") request.set_data_type(v1::DATA_TYPE_FLOAT16);

  Job job = {.options = options.matrix ? "matrix" : "",
             .first_word_ids = options.original_id == "first-word"};
  job.SetRequest(request);
  // A batch's results may all be in memory at once.
  if (pooling == "none") {
    const size_t layers = std::max<size_t>(options.layers.size(), 1);
    job.call_scale /= std::min<size_t>(layers, 8);
    job.most_call_bytes = kMostUnpooledRows / layers + 1;
  }
  const std::string tensor = options.logits ? "logits" : "embeddings";
  if (common.output.empty()) {
    job.outputs.push_back(std::make_unique<Summary>(tensor));
  } else {
    const ArrayLayout layout = options.matrix ? ArrayLayout::kMatrix : ArrayLayout::kPerRecord;
    PLUME_ASSIGN_OR_RETURN(
        job.outputs.emplace_back(),
        CreateArrayOutput(common.output, tensor, layout,
                          {{"pooling", pooling}, {"long_policy", common.long_policy}}));
  }
  return RunFastaJob(common, job, connect);
}

Action DefineEmbed(CLI::App& command) {
  auto job = FastaJobFlags(command, "A .h5 or .npz file (default: print a summary)");
  auto options = std::make_shared<EmbedOptions>();
  command.add_option("--pooling", options->pooling, "none keeps a row per residue")
      ->check(CLI::IsMember({"mean", "cls", "none"}))
      ->default_str("mean");
  command.add_option("--layers", options->layers, "Such as 0,3,-1; 0 is the token embedding")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->default_str("-1");
  command.add_flag("--logits", options->logits,
                   "Write each residue's logits in place of embeddings");
  command.add_option("--dtype", options->dtype, "The type stored in OUT")
      ->check(CLI::IsMember({"float32", "float16"}))
      ->capture_default_str();
  command.add_flag("--matrix", options->matrix, "Write ids and one [N, D] array");
  command
      .add_option("--original-id", options->original_id,
                  "What that attribute holds; biotrainer needs first-word")
      ->check(CLI::IsMember({"header", "first-word"}))
      ->capture_default_str();
  return [=] { return job->Run(RunEmbed, *options); };
}

const Command kEmbed("embed", "Compute embeddings or logits for a FASTA file", DefineEmbed);

}  // namespace
}  // namespace plume

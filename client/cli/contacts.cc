// plume contacts

#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/cli/command.h"
#include "client/cli/job_flags.h"
#include "client/formats/table_writer.h"
#include "client/jobs/array_output.h"
#include "client/jobs/contact_outputs.h"
#include "client/jobs/contact_precision.h"
#include "core/base/status.h"

namespace plume {
namespace {

struct ContactsOptions {
  std::string top;  // "N", "L" or "L/N". Empty if not given.
  std::optional<uint32_t> min_separation;
  std::string png_folder;
  std::string truth;  // A structure file.
  std::string chain;  // Empty for its first protein chain.
};

absl::StatusOr<v1::TopPairs> ParseTop(const std::string& given) {
  const std::string upper = absl::AsciiStrToUpper(given);
  std::string_view text = upper;
  if (text == "L") text = "L/1";
  const bool relative = absl::ConsumePrefix(&text, "L/");
  uint32_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number == 0) {
    return InvalidArgument("--top ", given,
                           " is not a count such as 50, L, or a share such as L/5");
  }
  v1::TopPairs top;
  if (relative) {
    top.set_length_divisor(number);
  } else {
    top.set_count(number);
  }
  return top;
}

absl::Status RunContacts(const JobOptions& common, const ContactsOptions& options,
                         const Connect& connect) {
  auto request = BaseRequest<v1::PredictContactsRequest>(common);
  Job job = {.head_kind = "contacts"};
  std::optional<ProteinChain> truth;
  if (!options.truth.empty()) {
    PLUME_ASSIGN_OR_RETURN(truth, ReadProteinChain(options.truth, options.chain));
    if (!truth->warning.empty())
      std::cerr << options.truth << ": warning: " << truth->warning << '\n';
    request.set_dense(true);
    const bool table_on_stdout = common.output.empty() && !options.top.empty();
    job.outputs.push_back(CreatePrecisionReport(*truth, table_on_stdout ? std::cerr : std::cout));
  }

  if (IsTablePath(common.output)) {
    const bool summary = common.output.empty() && options.top.empty();
    const std::string default_top = summary ? "10" : "L";
    PLUME_ASSIGN_OR_RETURN(*request.mutable_top(),
                           ParseTop(options.top.empty() ? default_top : options.top));
    if (options.min_separation) request.mutable_top()->set_min_separation(*options.min_separation);
    PLUME_ASSIGN_OR_RETURN(job.outputs.emplace_back(),
                           summary ? CreatePairSummary() : CreatePairTable(common.output));
  } else if (!options.top.empty() || options.min_separation) {
    return InvalidArgument("--top and --min-separation choose pairs for a table; use -o OUT.tsv, ",
                           "or drop them to write whole maps to ", common.output);
  } else {
    PLUME_ASSIGN_OR_RETURN(job.outputs.emplace_back(),
                           CreateArrayOutput(common.output, "contacts", ArrayLayout::kPerRecord,
                                             {{"long_policy", common.long_policy}}));
  }
  if (!options.png_folder.empty()) {
    request.set_dense(true);
    PLUME_ASSIGN_OR_RETURN(job.outputs.emplace_back(), CreatePictures(options.png_folder, truth));
  }
  job.SetRequest(request);
  return RunFastaJob(common, job, connect);
}

Action DefineContacts(CLI::App& command) {
  auto job = FastaJobFlags(
      command, "Maps as .h5 or .npz, or pairs as .tsv (default: print the strongest pairs)");
  job->AddHead("A folder from fit-contacts, in place of the model's own head");
  auto options = std::make_shared<ContactsOptions>();
  command.add_option("--top", options->top, "List this many pairs as TSV; L is the length")
      ->type_name("N|L|L/5");
  command
      .add_option("--min-separation", options->min_separation, "The least j - i of a listed pair")
      ->type_name("N")
      ->default_str("6");
  command.add_option("--png", options->png_folder, "Draw each map into this folder")
      ->type_name("DIR");
  CLI::Option* truth = command
                           .add_option("--truth", options->truth,
                                       "Measure the precision against this PDB or mmCIF file")
                           ->type_name("STRUCTURE");
  command.add_option("--chain", options->chain, "Its chain (default: the first protein chain)")
      ->needs(truth);
  return [=] { return job->Run(RunContacts, *options); };
}

const Command kContacts("contacts", "Predict contact maps for a FASTA file", DefineContacts);

}  // namespace
}  // namespace plume

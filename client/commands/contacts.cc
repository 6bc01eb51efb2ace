#include "client/commands/contacts.h"

#include <iostream>
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/commands/array_output.h"
#include "client/commands/contact_outputs.h"
#include "client/commands/contact_precision.h"
#include "client/formats/table_writer.h"
#include "core/base/status.h"

namespace plume {
namespace {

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

}  // namespace

absl::Status RunContacts(const JobOptions& common, const ContactsOptions& options,
                         const Connect& connect) {
  auto request = BaseRequest<v1::PredictContactsRequest>(common);
  Job job = {.head_kind = "contacts"};
  std::optional<ProteinChain> truth;
  if (!options.truth.empty()) {
    PLUME_ASSIGN_OR_RETURN(truth, ReadProteinChain(options.truth, options.chain));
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

}  // namespace plume

// plume download

#include <iostream>

#include "client/cli/command.h"
#include "client/jobs/progress_bar.h"
#include "core/base/status.h"
#include "core/checkpoints/model_files.h"
#include "core/engine/options.h"
#include "core/model/load_transformer.h"

namespace plume {
namespace {

Action DefineDownload(CLI::App& command) {
  auto model = std::make_shared<std::string>();
  command.add_option("MODEL", *model, "A hub id[@revision]")->default_val(kDefaultModel);
  return [model]() -> absl::Status {
    HubOptions options = HubOptions::FromEnvironment();
    options.refresh = true;
    options.reporter = TerminalReporter();
    PLUME_ASSIGN_OR_RETURN(const ModelFiles files, FindModelFiles(*model, options, CheckDownload));
    std::cout << files.folder.path.string() << '\n';
    return absl::OkStatus();
  };
}

const Command kDownload("download",
                        "Put a model in the cache for offline use, and print its folder",
                        DefineDownload);

}  // namespace
}  // namespace plume

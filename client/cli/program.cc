#include "client/cli/program.h"

#include <iostream>
#include <new>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "core/base/stop_signals.h"
#include "core/base/version.h"
#include "server/flag_names.h"

namespace plume {

int RunProgram(const char* name, const char* description, int argc, char** argv,
               absl::FunctionRef<Action(CLI::App&)> define) {
  WatchStopSignals();
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kError);

  CLI::App app(description, name);
  app.set_version_flag("--version", kVersion);
  const Action action = define(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  absl::Status status;
  try {
    status = action();
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("there is not enough memory for this input");
  }
  if (!std::cout.flush()) status.Update(absl::DataLossError("cannot write to standard output"));
  if (status.ok()) return 0;
  std::cerr << name << ": " << WithFlagNames(status).message() << '\n';
  return 1;
}

}  // namespace plume

#include <CLI/CLI.hpp>

#include "core/base/program.h"
#include "server/commands.h"

int main(int argc, char** argv) {
  return plume::RunProgram("plume-server", "Serves protein language models over gRPC.", argc, argv,
                           plume::DefineServe);
}

#include <CLI/CLI.hpp>

#include "server/commands.h"
#include "server/program.h"

int main(int argc, char** argv) {
  return plume::RunProgram("plume-server", "Serves protein language models over gRPC.", argc, argv,
                           plume::DefineServe);
}

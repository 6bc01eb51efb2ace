#include "client/cli/program.h"
#include "client/cli/serve.h"

int main(int argc, char** argv) {
  return plume::RunProgram("plume-server", "Serves protein language models over gRPC.", argc, argv,
                           plume::DefineServe);
}

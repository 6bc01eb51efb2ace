#include "client/cli/program.h"

int main(int argc, char** argv) {
  return plume::RunProgram("plume", "Runs protein language models.", argc, argv,
                           plume::Command::DefineAll);
}

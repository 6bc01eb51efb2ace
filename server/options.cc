#include "server/options.h"

#include "core/backend/cpu/kernels/instruction_sets.h"
#include "core/base/cpu_count.h"
#include "core/base/status.h"

namespace plume {

absl::StatusOr<size_t> PrepareToCompute(const ServerOptions& options) {
  if (!options.instruction_set.empty())
    PLUME_RETURN_IF_ERROR(UseInstructionSet(options.instruction_set));
  return options.threads > 0 ? options.threads : AvailableCpus();
}

}  // namespace plume

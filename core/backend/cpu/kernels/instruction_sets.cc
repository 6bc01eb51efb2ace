#include "core/backend/cpu/kernels/instruction_sets.h"

#include <hwy/highway.h>
#include <hwy/targets.h>

#include <cstdint>

#include "absl/base/no_destructor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace plume {
namespace {

// Remembered, because Highway reports only the chosen target once one has been forced.
const std::vector<int64_t>& Targets() {
  static const absl::NoDestructor<std::vector<int64_t>> targets(
      hwy::SupportedAndGeneratedTargets());
  return *targets;
}

// Highway calls AVX-512 "AVX3".
std::string Name(int64_t target) {
  if (target == HWY_AVX3_DL) return "AVX512-VNNI";
  return target == HWY_AVX3 ? "AVX512" : hwy::TargetName(target);
}

}  // namespace

std::vector<std::string> AvailableInstructionSets() {
  std::vector<std::string> names;
  for (const int64_t target : Targets()) names.push_back(Name(target));
  return names;
}

std::string CurrentInstructionSet() { return Name(hwy::SupportedAndGeneratedTargets().front()); }

absl::Status UseInstructionSet(std::string_view name) {
  for (const int64_t target : Targets()) {
    if (absl::EqualsIgnoreCase(name, Name(target))) {
      hwy::SetSupportedTargetsForTest(target);
      return absl::OkStatus();
    }
  }
  return InvalidArgument("instruction set '", name, "' is not available; this CPU has ",
                         absl::StrJoin(AvailableInstructionSets(), ", "));
}

}  // namespace plume

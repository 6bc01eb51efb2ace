#include "core/base/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

// No limit is written "max" in version 2 and -1 in version 1; neither reads as a positive number.
std::optional<size_t> QuotaOf(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream version2(group / "cpu.max"); version2) {
    version2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota + period - 1) / period;
}

}  // namespace

std::optional<size_t> CgroupCpuQuota(const fs::path& root) {
  std::optional<size_t> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // "hierarchy:controllers:path", where version 2 lists no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      if (const auto quota = QuotaOf(root / "sys/fs/cgroup" / fields[1] / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

std::vector<int> AllowedCpus() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
  std::vector<int> ids;
  for (int id = 0; id < (known ? CPU_SETSIZE : std::thread::hardware_concurrency()); ++id) {
    if (!known || CPU_ISSET(id, &allowed)) ids.push_back(id);
  }
  return ids;
}

size_t AvailableCpus() {
  const size_t cpus = AllowedCpus().size();
  return std::min(cpus, CgroupCpuQuota("/").value_or(cpus));
}

}  // namespace plume

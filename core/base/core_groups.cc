#include "core/base/core_groups.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

// Two cores lose almost nothing at their barriers, and need half the workspaces of single ones.
constexpr size_t kCoresPerGroup = 2;

// Of a list such as "0-3,64-67".
int FirstOf(const fs::path& list, int otherwise) {
  int first = 0;
  return std::ifstream(list) >> first ? first : otherwise;
}

int NodeOf(const fs::path& cpu) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(cpu, error)) {
    const std::string name = entry.path().filename();
    if (int node = 0; name.starts_with("node") && absl::SimpleAtoi(name.substr(4), &node))
      return node;
  }
  return 0;
}

// Deals `units` out in order and evenly, as `count` more groups.
void Deal(std::span<const CoreGroup> units, size_t count, std::vector<CoreGroup>& groups) {
  for (size_t part = 0, next = 0; part < count; ++part) {
    CoreGroup& group = groups.emplace_back(CoreGroup{.threads = 0, .node = units[next].node});
    for (; next < units.size() * (part + 1) / count; ++next) {
      group.threads += units[next].threads;
      group.cpus.insert(group.cpus.end(), units[next].cpus.begin(), units[next].cpus.end());
    }
  }
}

// `cpus` is sorted.
std::vector<CoreGroup> CoresOf(std::span<const Cpu> cpus, bool with_siblings) {
  std::vector<CoreGroup> cores;
  for (size_t i = 0; i < cpus.size(); ++i) {
    if (i == 0 || !with_siblings || cpus[i].core != cpus[i - 1].core) {
      cores.push_back({.threads = 0, .node = cpus[i].node});
    }
    ++cores.back().threads;
    cores.back().cpus.push_back(cpus[i].id);
  }
  return cores;
}

size_t DefaultCount(size_t cores) { return std::max<size_t>(1, cores / kCoresPerGroup); }

}  // namespace

std::vector<Cpu> DescribeCpus(std::span<const int> ids, const fs::path& root) {
  std::vector<Cpu> cpus;
  for (const int id : ids) {
    const fs::path folder = root / absl::StrCat("sys/devices/system/cpu/cpu", id);
    cpus.push_back({.node = NodeOf(folder),
                    .cache = FirstOf(folder / "cache/index3/shared_cpu_list", 0),
                    .core = FirstOf(folder / "topology/thread_siblings_list", id),
                    .id = id});
  }
  return cpus;
}

absl::StatusOr<std::vector<CoreGroup>> ChooseCoreGroups(std::vector<Cpu> cpus, size_t threads,
                                                        size_t workers) {
  if (workers > threads) {
    return Concerning(
        {"workers", "threads"},
        InvalidArgument(workers, " workers need a thread each, but there are ", threads));
  }
  std::ranges::sort(cpus);
  std::vector<CoreGroup> groups;
  if (threads != cpus.size()) {
    Deal(std::vector<CoreGroup>(threads), workers > 0 ? workers : DefaultCount(threads), groups);
  } else if (workers > 0) {
    Deal(CoresOf(cpus, workers <= CoresOf(cpus, true).size()), workers, groups);
  } else {
    std::map<std::pair<int, int>, std::vector<Cpu>> domains;
    for (const Cpu& cpu : cpus) domains[{cpu.node, cpu.cache}].push_back(cpu);
    for (const auto& [domain, members] : domains) {
      const std::vector<CoreGroup> cores = CoresOf(members, true);
      Deal(cores, DefaultCount(cores.size()), groups);
    }
  }
  return groups;
}

}  // namespace plume

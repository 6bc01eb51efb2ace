// Which threads compute together.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

// A hardware thread. Each number is equal for those that share that part.
struct Cpu {
  int node = 0;   // NUMA
  int cache = 0;  // The last level.
  int core = 0;
  int id = 0;

  auto operator<=>(const Cpu&) const = default;
};

// The CPUs with these ids, as Linux describes them. `root` is where /sys is found. Without a
// description each is a core of its own.
std::vector<Cpu> DescribeCpus(std::span<const int> ids, const std::filesystem::path& root);

struct CoreGroup {
  size_t threads = 1;
  std::vector<int> cpus;  // Where they run. Empty for anywhere.
  int node = 0;
};

// Divides `threads` among `workers` groups, or with 0 among groups of two cores.
//
// With a thread for every CPU, each group is given whole cores, which by default share a node and a
// cache. Otherwise other processes may be using any of the cores, and Linux places the threads.
absl::StatusOr<std::vector<CoreGroup>> ChooseCoreGroups(std::vector<Cpu> cpus, size_t threads,
                                                        size_t workers);

}  // namespace plume

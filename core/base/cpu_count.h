#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <vector>

namespace plume {

// The CPUs of the affinity mask.
std::vector<int> AllowedCpus();

// How many threads can really run at once: the affinity mask, capped by the cgroup's CPU quota.
size_t AvailableCpus();

// The tightest quota on this process's cgroup (version 1 or 2) and its ancestors, in whole CPUs,
// rounded up. `root` is where /proc and /sys are found.
std::optional<size_t> CgroupCpuQuota(const std::filesystem::path& root);

}  // namespace plume

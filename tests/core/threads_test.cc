#include <atomic>
#include <latch>

#include "core/base/cpu_count.h"
#include "core/base/thread_pool.h"
#include "tests/support/support.h"

namespace plume {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceInRoundAfterRound) {
  for (const size_t threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (size_t round = 0; round < 3000; ++round) {
      std::vector<int> runs(round % 23);
      pool.ParallelFor(runs.size(), [&](size_t task) { ++runs[task]; });
      ASSERT_THAT(runs, testing::Each(1));
    }
  }
}

TEST(ThreadPool, UsesAllItsThreadsAtOnce) {
  ThreadPool pool(4);
  std::latch all_there(4);
  std::atomic<int> passed = 0;
  pool.ParallelFor(4, [&](size_t /*task*/) {
    all_there.arrive_and_wait();
    ++passed;
  });
  EXPECT_EQ(passed, 4);
}

std::optional<size_t> Quota(const std::string& groups,
                            const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = NewFolder();
  WriteFile(root / "proc/self/cgroup", groups);
  for (const auto& [name, content] : files) WriteFile(root / "sys/fs/cgroup" / name, content);
  return CgroupCpuQuota(root);
}

TEST(CpuQuota, IsTheTightestOfTheGroupAndItsAncestors) {
  EXPECT_EQ(Quota("0::/\n", {{"cpu.max", "200000 100000\n"}}), 2);
  EXPECT_EQ(Quota("0::/\n", {{"cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(Quota("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(Quota("0::/a/b\n", {{"a/cpu.max", "300000 100000"}, {"a/b/cpu.max", "800000 100000"}}),
            3);
}

TEST(CpuQuota, IsReadFromVersion1) {
  const auto quota = [](const std::string& microseconds) {
    return Quota("5:memory:/job\n4:cpu,cpuacct:/job\n",
                 {{"cpu,cpuacct/cpu.cfs_quota_us", microseconds},
                  {"cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  };
  EXPECT_EQ(quota("200000"), 2);
  EXPECT_EQ(quota("-1"), std::nullopt);
}

}  // namespace
}  // namespace plume

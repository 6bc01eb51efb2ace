#include <atomic>
#include <latch>
#include <numeric>
#include <set>

#include "core/base/core_groups.h"
#include "core/base/cpu_count.h"
#include "core/base/teams.h"
#include "core/base/thread_pool.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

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

// Returns only if so many threads work on it at once.
void Meet(ThreadPool& pool, size_t threads) {
  std::latch all_there(static_cast<ptrdiff_t>(threads));
  pool.ParallelFor(threads, [&](size_t /*task*/) { all_there.arrive_and_wait(); });
}

TEST(Teams, LoneWorkGetsEveryThreadAndATeamWithWorkGetsItsOwnBack) {
  std::latch first_alone(1), both(2), met(2), done(1);
  Teams teams(std::vector<CoreGroup>{{2}, {3}});
  const auto beside_the_other = [&](ThreadPool& pool, size_t threads) {
    both.arrive_and_wait();
    EXPECT_EQ(pool.size(), threads);
    Meet(pool, threads);
    met.arrive_and_wait();
  };
  teams.Start(0, [&](ThreadPool& pool) {
    EXPECT_EQ(pool.size(), 5);
    Meet(pool, 5);
    first_alone.count_down();
    beside_the_other(pool, 2);
    while (pool.size() < 5) std::this_thread::yield();
    Meet(pool, 5);
    done.count_down();
  });
  first_alone.wait();
  teams.Start(1, [&](ThreadPool& pool) { beside_the_other(pool, 3); });
  done.wait();
}

TEST(Teams, RunEveryTaskOnceWhileThreadsComeAndGo) {
  Teams teams(std::vector<CoreGroup>{{1}, {2}, {1}});
  std::vector<std::jthread> callers(teams.size());
  for (size_t team = 0; team < teams.size(); ++team) {
    callers[team] = std::jthread([&, team] {
      for (size_t round = 0; round < 500; ++round) {
        std::vector<int> runs((round + team) % 23);
        const auto done = std::make_shared<std::latch>(1);
        teams.Start(team, [&runs, done](ThreadPool& pool) {
          for (int step = 0; step < 3; ++step) {
            pool.ParallelFor(runs.size(), [&](size_t task) { ++runs[task]; });
          }
          done->count_down();
        });
        done->wait();
        ASSERT_THAT(runs, testing::Each(3));
      }
    });
  }
}

// Numbered as Linux does on x86: the first thread of every core, and then the siblings.
std::vector<Cpu> Machine(int sockets, int caches_each, int cores_each, int siblings) {
  const std::filesystem::path root = NewFolder();
  const int cores = sockets * caches_each * cores_each;
  std::vector<int> ids(static_cast<size_t>(cores) * siblings);
  std::iota(ids.begin(), ids.end(), 0);
  for (const int id : ids) {
    const int core = id % cores;
    const int first = core / cores_each * cores_each;
    const std::filesystem::path cpu = root / absl::StrCat("sys/devices/system/cpu/cpu", id);
    WriteFile(cpu / "topology/thread_siblings_list", absl::StrCat(core, ",", core + cores, "\n"));
    WriteFile(cpu / "cache/index3/shared_cpu_list",
              absl::StrCat(first, "-", first + cores_each - 1));
    create_directory(cpu / absl::StrCat("node", core / (caches_each * cores_each)));
  }
  return DescribeCpus(ids, root);
}

TEST(CoreGroups, AreTwoWholeCoresOfOneCacheAndNode) {
  const auto plain = Must(ChooseCoreGroups(Machine(1, 1, 64, 1), 64, 0));
  ASSERT_EQ(plain.size(), 32);
  EXPECT_THAT(plain[31], FieldsAre(2, ElementsAre(62, 63), 0));

  const auto server = Must(ChooseCoreGroups(Machine(2, 4, 8, 2), 128, 0));
  ASSERT_EQ(server.size(), 32);
  EXPECT_THAT(server[0], FieldsAre(4, ElementsAre(0, 64, 1, 65), 0));
  EXPECT_THAT(server[16], FieldsAre(4, ElementsAre(32, 96, 33, 97), 1));
  std::set<int> used;
  for (const CoreGroup& group : server) used.insert(group.cpus.begin(), group.cpus.end());
  EXPECT_EQ(used.size(), 128);

  EXPECT_THAT(
      Must(ChooseCoreGroups(Machine(2, 1, 3, 1), 6, 0)),
      ElementsAre(FieldsAre(3, ElementsAre(0, 1, 2), 0), FieldsAre(3, ElementsAre(3, 4, 5), 1)));
}

TEST(CoreGroups, OfAGivenNumberSplitCoresOnlyIfTheyMust) {
  const std::vector<Cpu> cpus = Machine(2, 1, 2, 2);
  EXPECT_THAT(Must(ChooseCoreGroups(cpus, 8, 2))[1], FieldsAre(4, ElementsAre(2, 6, 3, 7), 1));
  EXPECT_THAT(Must(ChooseCoreGroups(cpus, 8, 3))[0], FieldsAre(2, ElementsAre(0, 4), 0));
  EXPECT_THAT(Must(ChooseCoreGroups(cpus, 8, 8))[1], FieldsAre(1, ElementsAre(4), 0));
  EXPECT_THAT(ChooseCoreGroups(cpus, 8, 9), FailsWith("9 workers need a thread each"));
}

TEST(CoreGroups, AreOneForAMachineWithNoDescription) {
  EXPECT_THAT(Must(ChooseCoreGroups(DescribeCpus(std::array{4, 9}, NewFolder()), 2, 0)),
              ElementsAre(FieldsAre(2, ElementsAre(4, 9), 0)));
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

TEST(CoreGroups, UnderAQuotaAreTiedToNoCore) {
  const std::vector<Cpu> cpus = Machine(2, 1, 32, 2);
  const size_t threads = Quota("0::/\n", {{"cpu.max", "250000 100000\n"}}).value_or(0);
  EXPECT_THAT(Must(ChooseCoreGroups(cpus, threads, 0)), ElementsAre(FieldsAre(3, IsEmpty(), 0)));
  EXPECT_THAT(Must(ChooseCoreGroups(cpus, 5, 0)),
              ElementsAre(FieldsAre(2, IsEmpty(), 0), FieldsAre(3, IsEmpty(), 0)));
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

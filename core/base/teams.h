#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "core/base/core_groups.h"
#include "core/base/thread_pool.h"

namespace plume {

// All compute threads, in a team for each group of cores. Each team does its own work, and a team
// that has none lends its threads to those that do, so no core idles while anything is computed.
// Thread-safe.
class Teams {
 public:
  using Work = std::function<void(ThreadPool&)>;

  explicit Teams(std::span<const CoreGroup> groups);
  Teams(const Teams&) = delete;
  Teams& operator=(const Teams&) = delete;

  // Work that has not begun is dropped.
  ~Teams();

  size_t size() const { return teams_.size(); }

  // Runs `work` on that team's first thread, after any that the team was given before.
  void Start(size_t team, Work work);

 private:
  struct Member {
    ThreadPool* helping = nullptr;
    size_t place = 0;
    std::atomic<bool> moved = false;
    std::condition_variable called;
  };

  struct Team {
    Team(const CoreGroup& group, size_t guests)
        : node(group.node), pool(1, guests), members(group.threads) {}

    int node;
    ThreadPool pool;
    std::vector<Member> members;  // The first leads.
    std::deque<Work> waiting;
    bool busy = false;
    size_t places_taken = 0;
  };

  void Serve(Team& team, Member& member);

  // Gives every thread its place, after a team has become busy or idle.
  void Rearrange();
  static void Move(Member& member, ThreadPool* pool, size_t place);

  std::mutex mutex_;  // Guards all but the pools and the threads.
  std::deque<Team> teams_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace plume

#include "core/base/teams.h"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace plume {
namespace {

// A refusal costs only speed.
void RunOn(const std::vector<int>& cpus) {
  if (cpus.empty()) return;
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof(set), &set);
}

}  // namespace

Teams::Teams(std::span<const CoreGroup> groups) {
  size_t threads = 0;
  for (const CoreGroup& group : groups) threads += group.threads;
  for (const CoreGroup& group : groups) teams_.emplace_back(group, threads - 1);
  for (size_t i = 0; i < groups.size(); ++i) {
    for (Member& member : teams_[i].members) {
      threads_.emplace_back([this, &team = teams_[i], &member, cpus = groups[i].cpus] {
        RunOn(cpus);
        Serve(team, member);
      });
    }
  }
}

Teams::~Teams() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  for (Team& team : teams_) {
    for (Member& member : team.members) {
      Move(member, nullptr, 0);
      member.called.notify_one();
    }
  }
}

void Teams::Start(size_t team, Work work) {
  const std::scoped_lock lock(mutex_);
  teams_[team].waiting.push_back(std::move(work));
  if (std::exchange(teams_[team].busy, true)) return;
  Rearrange();
  teams_[team].members[0].called.notify_one();
}

void Teams::Serve(Team& team, Member& member) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (&member == team.members.data() && team.busy) {
      Work work = std::move(team.waiting.front());
      team.waiting.pop_front();
      lock.unlock();
      std::exchange(work, nullptr)(team.pool);
      lock.lock();
      team.busy = !team.waiting.empty();
      if (!team.busy && !stopping_) Rearrange();
    } else if (ThreadPool* const pool = member.helping; pool != nullptr) {
      const size_t place = member.place;
      member.moved = false;
      lock.unlock();
      pool->Help(place, member.moved);
      lock.lock();
    } else {
      member.called.wait(lock);
    }
  }
}

void Teams::Rearrange() {
  std::vector<Team*> busy;
  for (Team& team : teams_) {
    team.places_taken = 0;
    if (team.busy) busy.push_back(&team);
  }
  const auto seat = [](Team& guests, Team& host) {
    for (Member& member : guests.members) {
      const size_t place = host.places_taken++;
      Move(member, place == 0 ? nullptr : &host.pool, place);
    }
  };
  for (Team* team : busy) seat(*team, *team);
  for (Team& idle : teams_) {
    if (idle.busy) continue;
    if (busy.empty()) {
      // Waiting in a pool they would spin, and take time from whoever is holding the work up.
      for (Member& member : idle.members) Move(member, nullptr, 0);
      continue;
    }
    const auto need = [&](const Team* team) {
      return std::pair(team->places_taken, team->node != idle.node);
    };
    seat(idle, *std::ranges::min(busy, {}, need));
  }
  for (Team* team : busy) team->pool.set_size(team->places_taken);
}

void Teams::Move(Member& member, ThreadPool* pool, size_t place) {
  if (member.helping == pool && member.place == place) return;
  member.place = place;
  member.moved = true;
  if (ThreadPool* const left = std::exchange(member.helping, pool)) left->Wake();
  member.called.notify_one();
}

}  // namespace plume

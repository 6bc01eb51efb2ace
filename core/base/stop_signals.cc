#include "core/base/stop_signals.h"

#include <unistd.h>

#include <csignal>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/synchronization/mutex.h"

namespace plume {
namespace {

struct Handlers {
  absl::Mutex mutex;
  std::vector<std::function<void()>> clean_ups ABSL_GUARDED_BY(mutex);
  bool awaited ABSL_GUARDED_BY(mutex) = false;
};

Handlers& TheHandlers() {
  static absl::NoDestructor<Handlers> handlers;
  return *handlers;
}

void Watch(sigset_t signals) {
  Handlers& handlers = TheHandlers();
  for (int signal = 0; sigwait(&signals, &signal) == 0;) {
    const absl::MutexLock lock(handlers.mutex);
    if (std::exchange(handlers.awaited, false)) continue;
    for (const auto& clean_up : handlers.clean_ups) clean_up();
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(signal);
    _exit(128 + signal);  // The first process of a container is not ended by its own signal.
  }
}

}  // namespace

void WatchStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited = {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // As under nohup.
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(Watch, signals).detach();
}

void BeforeStopping(std::function<void()> clean_up) {
  Handlers& handlers = TheHandlers();
  const absl::MutexLock lock(handlers.mutex);
  handlers.clean_ups.push_back(std::move(clean_up));
}

void AwaitStopSignal(absl::FunctionRef<void()> waiting) {
  Handlers& handlers = TheHandlers();
  const absl::MutexLock lock(handlers.mutex);
  handlers.awaited = true;
  waiting();
  handlers.mutex.Await(
      absl::Condition(+[](bool* awaited) { return !*awaited; }, &handlers.awaited));
}

}  // namespace plume

#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "tests/support/support.h"

namespace plume {

Process::Process(const std::filesystem::path& folder, const std::string& command)
    : logs_(NewFolder()) {
  const std::string script = absl::Substitute(
      "PATH=$$PWD/client:$$PWD/client/examples:$$PWD/server:$$PWD/external/conda/bin:$$PATH "
      "TINY=$$PWD/$0; "
      "export HF_HUB_OFFLINE=1 HF_HOME='$1'; cd '$2'; exec >'$1/out' 2>'$1/err'; $3",
      kTinyModel, logs_.string(), folder.string(), command);
  int ends[2];
  CHECK_EQ(pipe2(ends, O_CLOEXEC), 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  const char* arguments[] = {"bash", "-c", script.c_str(), nullptr};
  CHECK_EQ(posix_spawnp(&pid_, "bash", &actions, nullptr, const_cast<char**>(arguments), environ),
           0);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  input_ = ends[1];
}

Process::~Process() {
  if (pid_ == 0) return;
  Signal(SIGKILL);
  Wait();
}

void Process::Signal(int signal) const { kill(pid_, signal); }

std::string Process::AwaitMessage(const std::string& text) const {
  const absl::Time deadline = absl::Now() + absl::Seconds(50);
  while (true) {
    const std::string err = ReadFile(logs_ / "err");
    const size_t found = err.find(text);
    if (const size_t end = err.find('\n', found); end != std::string::npos) {
      return err.substr(found + text.size(), end - found - text.size());
    }
    CHECK(absl::Now() < deadline) << "no '" << text << "' in: " << err;
    absl::SleepFor(absl::Milliseconds(5));
  }
}

std::string Process::Address(const std::string& what) const {
  const std::string rest = AwaitMessage(what + " on ");
  return rest.substr(0, rest.find(' '));
}

void Process::CloseInput() { close(std::exchange(input_, -1)); }

Process::Ended Process::Wait() {
  CloseInput();
  int status = 0;
  rusage usage = {};
  wait4(std::exchange(pid_, 0), &status, 0, &usage);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), ReadFile(logs_ / "out"),
          ReadFile(logs_ / "err"), static_cast<size_t>(usage.ru_maxrss) << 10U};
}

}  // namespace plume

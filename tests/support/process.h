#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include "tests/support/support.h"

namespace plume {

// A shell command running in a folder, with `plume`, `plume-server`, `embed_sample` and `openssl`
// on its path and the tiny model's folder in $TINY. Its standard input stays open until Wait.
class Process {
 public:
  struct Ended {
    int status;  // 128 + n after signal n.
    std::string out;
    std::string err;
    size_t peak_bytes;  // Of resident memory.
  };

  Process(const std::filesystem::path& folder, const std::string& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void Signal(int signal) const;

  // Waits for a line of standard error that has `text`, and returns what follows it on that line.
  std::string AwaitMessage(const std::string& text) const;

  // The address that a server says it is listening on, or that of its "Health", "Metrics" or
  // "HTTP".
  std::string Address(const std::string& what = "Listening") const;

  void CloseInput();
  Ended Wait();

 private:
  std::filesystem::path logs_;
  pid_t pid_ = 0;
  int input_ = -1;
};

// Runs commands in a folder of the test's own.
class InFolder : public testing::Test {
 protected:
  Process::Ended Run(const std::string& command) const { return Process(folder_, command).Wait(); }

  Process::Ended Succeed(const std::string& command) const {
    Process::Ended ended = Run(command);
    EXPECT_EQ(ended.status, 0) << command << "\n" << ended.err;
    return ended;
  }

  std::filesystem::path folder_ = NewFolder();
};

}  // namespace plume

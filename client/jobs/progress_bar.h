#pragma once

#include <chrono>
#include <iosfwd>
#include <memory>
#include <string>

#include "core/base/reporter.h"

namespace indicators {
class ProgressBar;
}

namespace plume {

// A bar with rate and time left on stderr. It draws nothing unless stderr is a terminal.
// Not thread-safe.
class ProgressBar {
 public:
  // `total` is 0 when unknown. `done` is work from an earlier run, which the rate leaves out.
  ProgressBar(std::string unit, double total, double done = 0);
  // Draws on `screen`, whatever it is.
  ProgressBar(std::string unit, std::ostream& screen);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Update(double done);

  // For a total that is an estimate.
  void set_total(double total) { total_ = total; }

  // Hides the bar, and leaves the work up to `done` out of the rate.
  void Restart(double done);

  // Clears the line for other output. The next Update draws the bar again.
  void Hide();

 private:
  using Clock = std::chrono::steady_clock;

  std::string unit_;
  std::ostream& screen_;
  double total_ = 0;
  double done_at_start_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;  // The epoch while hidden.
  std::unique_ptr<indicators::ProgressBar> bar_;
};

// Prints on stderr, with a bar for each stage.
Reporter TerminalReporter();

}  // namespace plume

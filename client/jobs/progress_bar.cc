#include "client/jobs/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "server/flag_names.h"

namespace plume {

namespace option = indicators::option;

ProgressBar::ProgressBar(std::string unit, double total, double done)
    : unit_(std::move(unit)), screen_(std::cerr), total_(total), done_at_start_(done) {
  if (isatty(STDERR_FILENO) == 0) return;
  bar_ = std::make_unique<indicators::ProgressBar>(option::Stream{screen_});
  Update(done);
}

ProgressBar::ProgressBar(std::string unit, std::ostream& screen)
    : unit_(std::move(unit)),
      screen_(screen),
      bar_(std::make_unique<indicators::ProgressBar>(option::Stream{screen})) {}

ProgressBar::~ProgressBar() { Hide(); }

void ProgressBar::Update(double done) {
  if (bar_ == nullptr) return;
  const Clock::time_point now = Clock::now();
  if (now - drawn_ < std::chrono::milliseconds(100)) return;
  drawn_ = now;

  std::string text = total_ > 0 ? absl::StrFormat("%.0f/%.0f %s", done, total_, unit_)
                                : absl::StrFormat("%.0f %s", done, unit_);
  if (done > done_at_start_) {
    const double rate =
        (done - done_at_start_) / std::chrono::duration<double>(now - started_).count();
    absl::StrAppendFormat(&text, ", %.*f/s", rate < 10 ? 1 : 0, rate);
    if (total_ > done) {
      const absl::Duration left = absl::Seconds(std::ceil((total_ - done) / rate));
      absl::StrAppendFormat(&text, ", %s left", absl::FormatDuration(left));
    }
  }
  bar_->set_option(option::BarWidth{total_ > 0 ? 20 : 0});
  bar_->set_option(option::Start{total_ > 0 ? "[" : ""});
  bar_->set_option(option::End{total_ > 0 ? "]" : ""});
  bar_->set_option(option::PostfixText{text});
  // Short of 100, at which the library would keep the line.
  bar_->set_progress(total_ > 0 ? static_cast<size_t>(std::min(99.0, 100 * done / total_)) : 0);
}

void ProgressBar::Restart(double done) {
  Hide();
  done_at_start_ = done;
  started_ = Clock::now();
}

void ProgressBar::Hide() {
  if (std::exchange(drawn_, {}) != Clock::time_point()) screen_ << "\r\033[K" << std::flush;
}

Reporter TerminalReporter() {
  const auto bar = std::make_shared<std::optional<ProgressBar>>();
  const auto say = [bar](std::string_view line) {
    bar->reset();
    std::cerr << absl::StrCat(line, "\n");
  };
  return {say, [say](const absl::Status& error) { say(WithFlagNames(error).message()); },
          [bar](std::string_view unit, double done, double total) {
            if (done >= total) return bar->reset();
            if (!*bar) bar->emplace(std::string(unit), total, done);
            (*bar)->Update(done);
          }};
}

}  // namespace plume

#include "client/native/task.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <thread>
#include <utility>

#include "core/base/still_waiting.h"
#include "server/flag_names.h"

namespace plume::native {

absl::StatusOr<std::shared_ptr<Task>> Task::Start(std::function<absl::Status(Task&)> work) {
  const int ended = eventfd(0, EFD_CLOEXEC);
  if (ended < 0) return absl::ErrnoToStatus(errno, "cannot start a task");
  std::shared_ptr<Task> task(new Task(ended));
  std::thread(&Task::Run, task, std::move(work)).detach();
  return task;
}

Task::~Task() { close(ended_); }

void Task::Run(std::function<absl::Status(Task&)> work) {
  absl::Status outcome;
  std::exception_ptr thrown;
  try {
    outcome = work(*this);
  } catch (...) {
    thrown = std::current_exception();
  }
  work = nullptr;  // It may hold the last of a model, which must be gone before Python exits.
  const std::scoped_lock lock(mutex_);
  outcome_ = outcome;
  thrown_ = thrown;
  eventfd_write(ended_, 1);
}

Reporter Task::reporter() {
  const auto tell = [weak = weak_from_this()](absl::FunctionRef<void(News&)> change) {
    const std::shared_ptr<Task> task = weak.lock();
    if (task == nullptr) return;
    const std::scoped_lock lock(task->mutex_);
    change(task->news_);
  };
  return {
      .say =
          [tell](std::string_view line) {
            tell([&](News& news) { news.lines.emplace_back(line); });
          },
      .fail =
          [tell](const absl::Status& error) {
            tell([&](News& news) { news.failures.emplace_back(WithFlagNames(error).message()); });
          },
      .progress =
          [tell](std::string_view unit, double done, double total) {
            tell([&](News& news) { news.progress = {std::string(unit), done, total}; });
          },
      .still_waiting = [stop = stop_token()] { return UnlessCancelled(stop.stop_requested()); }};
}

void Task::Add(Reply reply) {
  const std::scoped_lock lock(mutex_);
  news_.replies.push_back(std::move(reply));
}

Task::News Task::TakeNews() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

absl::Status Task::Outcome() {
  const std::scoped_lock lock(mutex_);
  if (thrown_) std::rethrow_exception(thrown_);
  return outcome_;
}

}  // namespace plume::native

#include "client/formats/pending_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <random>
#include <set>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/base/stop_signals.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHiddenMark = ".plume-";
constexpr std::string_view kHiddenSuffix = ".partial";

// The same for OUT.npz and its OUT.npz.json.
std::string HiddenPrefix(fs::path destination) {
  if (destination.extension() == ".json") destination.replace_extension();
  return absl::StrCat(".", destination.filename().string(), kHiddenMark);
}

struct Unfinished {
  Unfinished() {
    BeforeStopping([this] {
      mutex.lock();  // For good: nothing may be created or committed after this.
      for (const fs::path& path : paths) unlink(path.c_str());
    });
  }

  std::mutex mutex;
  std::set<fs::path> paths;
};

Unfinished& TheUnfinished() {
  static absl::NoDestructor<Unfinished> unfinished;
  return *unfinished;
}

bool IsInUse(const fs::path& path) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK);
  const absl::Cleanup closer = [file] { close(file); };
  return flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void RemoveUnused(const fs::path& folder, std::string_view prefix) {
  std::error_code error;
  Unfinished& unfinished = TheUnfinished();
  const std::scoped_lock lock(unfinished.mutex);
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && absl::StrContains(name, kHiddenMark) &&
        name.ends_with(kHiddenSuffix) &&
        std::ranges::count(unfinished.paths, fs::path(name), &fs::path::filename) == 0 &&
        !IsInUse(entry.path())) {
      fs::remove(entry.path(), error);
    }
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<PendingFile>> PendingFile::Create(const fs::path& destination) {
  std::error_code error;
  const fs::file_status existing = fs::status(destination, error);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    return InvalidArgument("cannot write ", destination.string(), ": it is not a regular file");
  }
  // Writes through a link rather than replacing it.
  const fs::path target = fs::exists(existing) ? fs::canonical(destination, error) : destination;
  const fs::path path = fs::path(target).replace_filename(
      absl::StrCat(HiddenPrefix(target), absl::Hex(std::random_device()()), kHiddenSuffix));

  Unfinished& unfinished = TheUnfinished();
  const std::scoped_lock lock(unfinished.mutex);
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot write " + destination.string());
  flock(file, LOCK_EX);  // Some cluster file systems have no locks.
  if (fs::exists(existing)) {
    fs::permissions(path, existing.permissions() | fs::perms::owner_write, error);
  }
  unfinished.paths.insert(path);
  return std::unique_ptr<PendingFile>(new PendingFile(path, target, file));
}

void PendingFile::RemoveLeftovers(const fs::path& destination) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(destination, error), error);
  RemoveUnused(target.parent_path(), HiddenPrefix(target));
}

void PendingFile::RemoveLeftoversIn(const fs::path& folder) { RemoveUnused(folder, "."); }

PendingFile::~PendingFile() {
  Unfinished& unfinished = TheUnfinished();
  const std::scoped_lock lock(unfinished.mutex);
  if (unfinished.paths.erase(path_) > 0) unlink(path_.c_str());
  close(descriptor_);
}

void PendingFile::Open(absl::FunctionRef<void(const fs::path&)> open) const {
  const std::scoped_lock lock(TheUnfinished().mutex);
  open(path_);
}

absl::Status PendingFile::KeepAs(const fs::path& path) {
  Unfinished& unfinished = TheUnfinished();
  const std::scoped_lock lock(unfinished.mutex);
  if (std::rename(path_.c_str(), path.c_str()) != 0) return WriteError();
  unfinished.paths.erase(std::exchange(path_, path));
  return absl::OkStatus();
}

absl::Status PendingFile::WriteError() const {
  return absl::ErrnoToStatus(errno != 0 ? errno : EIO, "cannot write " + destination_.string());
}

absl::Status PendingFile::Commit(std::initializer_list<const PendingFile*> files) {
  for (const PendingFile* file : files) {
    if (fsync(file->descriptor_) != 0) return file->WriteError();
  }
  Unfinished& unfinished = TheUnfinished();
  const std::scoped_lock lock(unfinished.mutex);
  for (const PendingFile* file : files) {
    if (std::rename(file->path_.c_str(), file->destination_.c_str()) != 0)
      return file->WriteError();
    unfinished.paths.erase(file->path_);
  }
  return absl::OkStatus();
}

}  // namespace plume

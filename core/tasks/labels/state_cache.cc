#include "core/tasks/labels/state_cache.h"

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/base/status.h"

namespace plume {
namespace {

using Halves = Eigen::Matrix<Eigen::half, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr std::string_view kMagic = "Plume state cache\n";

}  // namespace

absl::StatusOr<StateCache> StateCache::Open(const std::filesystem::path& path, bool keep,
                                            const std::string& fingerprint,
                                            const std::vector<size_t>& lengths, size_t width) {
  FILE* file = std::fopen(path.c_str(), keep ? "a+e" : "w+xe");
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open " + path.string());
  StateCache cache(file, path, width);
  if (!keep) unlink(path.c_str());
  if (flock(fileno(file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return absl::FailedPreconditionError("another run is using " + cache.name_);
  }

  const std::string header = absl::StrCat(kMagic, fingerprint, "\n");
  std::string found(header.size(), '\0');
  found.resize(std::fread(found.data(), 1, found.size(), file));
  if (!found.empty() && !found.starts_with(kMagic)) {
    return InvalidArgument(cache.name_, " exists and is not a cache of Plume's; name another file");
  }
  cache.offsets_ = {header.size()};
  const size_t stored = found == header ? lseek(fileno(file), 0, SEEK_END) : 0;
  for (const size_t length : lengths) {
    cache.offsets_.push_back(cache.offsets_.back() + length * width * sizeof(Eigen::half));
    if (cache.offsets_.back() <= stored) ++cache.size_;
  }
  if (ftruncate(fileno(file), stored == 0 ? 0 : static_cast<off_t>(cache.offsets_[cache.size_])) !=
      0) {
    return absl::ErrnoToStatus(errno, "cannot write " + cache.name_);
  }
  if (stored == 0) PLUME_RETURN_IF_ERROR(cache.WriteAt(0, header.data(), header.size()));
  return cache;
}

absl::Status StateCache::WriteAt(size_t offset, const void* data, size_t bytes) {
  errno = ENOSPC;  // A short write sets no error.
  if (std::cmp_equal(pwrite(fileno(file_.get()), data, bytes, static_cast<off_t>(offset)), bytes)) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", name_, ", which needs ",
                                                 offsets_.back() >> 20U, " MiB"));
}

absl::Status StateCache::Append(const Matrix& states) {
  const Halves halves = states.cast<Eigen::half>();
  if (!halves.cast<float>().allFinite()) {
    return absl::OutOfRangeError("the model's states exceed 65504, the largest float16");
  }
  return WriteAt(offsets_[size_++], halves.data(), halves.size() * sizeof(Eigen::half));
}

absl::StatusOr<Matrix> StateCache::Read(size_t protein) const {
  const size_t bytes = offsets_[protein + 1] - offsets_[protein];
  Halves halves(bytes / sizeof(Eigen::half) / width_, width_);
  const auto offset = static_cast<off_t>(offsets_[protein]);
  if (std::cmp_not_equal(pread(fileno(file_.get()), halves.data(), bytes, offset), bytes)) {
    return absl::DataLossError("cannot read " + name_);
  }
  return Matrix(halves.cast<float>());
}

}  // namespace plume

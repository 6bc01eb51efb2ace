#include "core/checkpoints/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"

namespace plume {

absl::StatusOr<MappedFile> MappedFile::Open(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot open " + path.string());
  const absl::Cleanup closer = [file] { close(file); };

  struct stat info = {};
  if (fstat(file, &info) != 0 || !S_ISREG(info.st_mode)) {
    return InvalidArgument(path.string(), " is not a regular file");
  }
  if (info.st_size == 0) return MappedFile(nullptr, 0);
  void* data = mmap(nullptr, info.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (data == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map " + path.string());
  return MappedFile(static_cast<char*>(data), info.st_size);
}

void MappedFile::ReleasePages() const { madvise(data_.get(), bytes().size(), MADV_DONTNEED); }

void MappedFile::Unmap::operator()(char* data) const { munmap(data, size); }

}  // namespace plume

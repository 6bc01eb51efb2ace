#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/matrix.h"

namespace plume {

// The per-residue states of many proteins, as float16 in a file, so that they are computed once and
// need not fit in memory.
class StateCache {
 public:
  // Keeps the proteins of an earlier run with the same `fingerprint`, and otherwise starts again.
  // A file that is not a cache is refused. Unless `keep`, the file has no name from here on.
  static absl::StatusOr<StateCache> Open(const std::filesystem::path& path, bool keep,
                                         const std::string& fingerprint,
                                         const std::vector<size_t>& lengths, size_t width);

  size_t width() const { return width_; }

  // How many proteins it has.
  size_t size() const { return size_; }

  // The next protein's.
  absl::Status Append(const Matrix& states);

  // Thread-safe.
  absl::StatusOr<Matrix> Read(size_t protein) const;

 private:
  StateCache(FILE* file, std::string name, size_t width)
      : file_(file, std::fclose), name_(std::move(name)), width_(width) {}

  absl::Status WriteAt(size_t offset, const void* data, size_t bytes);

  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  std::string name_;
  size_t width_;
  std::vector<size_t> offsets_;  // In bytes: where each protein starts, and where the last ends.
  size_t size_ = 0;
};

}  // namespace plume

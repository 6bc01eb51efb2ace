#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>

#include "absl/status/statusor.h"

namespace plume {

// A file that is written under a hidden name beside its destination, and takes the destination's
// place only when committed. Otherwise it is removed, also when a signal stops the program.
class PendingFile {
 public:
  static absl::StatusOr<std::unique_ptr<PendingFile>> Create(
      const std::filesystem::path& destination);

  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  // Removes what killed runs left for this destination. No other process may be writing it.
  static void RemoveLeftovers(const std::filesystem::path& destination);

  // Where to write.
  const std::filesystem::path& path() const { return path_; }

  // An error about writing this file, with the cause from errno.
  absl::Status WriteError() const;

  // Syncs the files, which must be closed, and renames them with no signal in between.
  static absl::Status Commit(std::initializer_list<const PendingFile*> files);

 private:
  PendingFile(std::filesystem::path path, std::filesystem::path destination)
      : path_(std::move(path)), destination_(std::move(destination)) {}

  std::filesystem::path path_;
  std::filesystem::path destination_;
};

}  // namespace plume

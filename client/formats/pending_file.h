#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>

#include "absl/functional/function_ref.h"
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

  // Removes what killed runs left for this destination, and nothing of a run that is alive.
  static void RemoveLeftovers(const std::filesystem::path& destination);

  // The same for every destination in a folder.
  static void RemoveLeftoversIn(const std::filesystem::path& folder);

  // The only way to its name. A signal waits for `open`, which could otherwise create the file
  // again after it was removed.
  void Open(absl::FunctionRef<void(const std::filesystem::path&)> open) const;

  // Where it will appear, with links followed.
  const std::filesystem::path& destination() const { return destination_; }

  // Gives it this name in the same folder, under which it stays unless it is committed.
  absl::Status KeepAs(const std::filesystem::path& path);

  // An error about writing this file, with the cause from errno.
  absl::Status WriteError() const;

  // Syncs the files, which must be closed, and renames them with no signal in between.
  static absl::Status Commit(std::initializer_list<const PendingFile*> files);

 private:
  PendingFile(std::filesystem::path path, std::filesystem::path destination, int descriptor)
      : path_(std::move(path)), destination_(std::move(destination)), descriptor_(descriptor) {}

  std::filesystem::path path_;
  std::filesystem::path destination_;
  int descriptor_;  // Holds the lock that shows it to be in use.
};

}  // namespace plume

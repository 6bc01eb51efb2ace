#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace plume {

// A whole file, mapped read-only.
class MappedFile {
 public:
  static absl::StatusOr<MappedFile> Open(const std::filesystem::path& path);

  std::string_view bytes() const { return {data_.get(), data_.get_deleter().size}; }

  // Takes the pages read so far out of the process's memory. They can still be read again.
  void ReleasePages() const;

 private:
  struct Unmap {
    size_t size;
    void operator()(char* data) const;
  };

  MappedFile(char* data, size_t size) : data_(data, Unmap{size}) {}

  std::unique_ptr<char, Unmap> data_;
};

}  // namespace plume

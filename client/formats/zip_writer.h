#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace plume {

// Streams a zip archive of uncompressed, undated entries. After a failure errno has the cause.
class ZipWriter {
 public:
  // Fills `piece` with the body's bytes from `offset` on.
  using ReadBody = absl::FunctionRef<bool(size_t offset, std::span<char> piece)>;

  // `out` must outlive the writer.
  explicit ZipWriter(std::ostream& out);
  ~ZipWriter();

  // An entry of `head` and then `body_bytes` more.
  bool Add(const std::string& name, std::string_view head, size_t body_bytes, ReadBody read);

  // Where in the archive the body of the last entry starts.
  uint64_t body_offset() const { return body_offset_; }

  bool Finish();

 private:
  struct Archive;

  std::unique_ptr<Archive> archive_;
  uint64_t body_offset_ = 0;
};

}  // namespace plume

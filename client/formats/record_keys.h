#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace plume {

std::string_view FirstWordOf(std::string_view header);

// Gives each record a key that is safe as an HDF5 name, a zip entry, a file name on any system and
// a spreadsheet cell, and that differs from all earlier keys even in letter case alone.
class RecordKeys {
 public:
  struct Key {
    std::string key;
    size_t clashing_line = 0;  // Of the record that took the plain key first, or 0.
  };

  Key Assign(std::string_view header, size_t line);

 private:
  // Of the lower case. Keeping 8 bytes in place of each key is what bounds a long job's memory. Two
  // that agree by chance would only give the second a suffix.
  using Fingerprint = size_t;

  absl::flat_hash_map<Fingerprint, size_t> lines_;
  absl::flat_hash_map<Fingerprint, size_t> last_suffixes_;
};

}  // namespace plume

// Result files with an array for each record. docs/files.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/pending_file.h"
#include "client/formats/record.h"

namespace plume {

inline constexpr int64_t kResultFormatVersion = 1;

enum class ElementType : uint8_t { kFloat32, kFloat16, kInt32 };

struct Array {
  ElementType type;
  std::vector<size_t> shape;
  std::span<const char> bytes;
};

struct RecordInfo {
  std::string key;
  std::string original_id;
  int64_t length = 0;  // Of the input, even if it was truncated.
  bool windowed = false;
  bool truncated = false;
  Metadata details;  // Not written for a matrix.
};

enum class ArrayLayout : uint8_t {
  kPerRecord,
  kMatrix,  // "ids", and "embeddings" with the records' arrays, all of one shape, stacked.
};

// Nothing appears at the destination, or changes there, before Commit.
class ArrayWriter {
 public:
  virtual ~ArrayWriter() = default;

  // All arrays have one type. Returns where in store() the array's bytes are, in one piece. They
  // stay there however the process ends after the next Flush.
  virtual absl::StatusOr<uint64_t> Add(const RecordInfo& record, const Array& array) = 0;
  virtual absl::Status Flush() = 0;
  virtual PendingFile& store() = 0;

  // After at least one Add. `metadata` says how the file was made.
  virtual absl::Status Commit(const Metadata& metadata) = 0;
};

absl::StatusOr<std::unique_ptr<ArrayWriter>> CreateHdf5Writer(const std::filesystem::path& path,
                                                              ArrayLayout layout);

// The metadata goes into a second file, `path` with ".json" added.
absl::StatusOr<std::unique_ptr<ArrayWriter>> CreateNpzWriter(const std::filesystem::path& path,
                                                             ArrayLayout layout);

}  // namespace plume

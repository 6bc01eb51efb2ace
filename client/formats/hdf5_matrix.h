#pragma once

#include <cstddef>
#include <cstdint>
#include <highfive/highfive.hpp>
#include <span>
#include <string>
#include <vector>

namespace plume {

// A dataset that grows by a row at a time, and knows where in the file each row goes.
// Throws HighFive's exceptions.
class Hdf5Matrix {
 public:
  Hdf5Matrix(HighFive::File& file, const std::string& name, HighFive::DataType type,
             const std::vector<size_t>& row_shape);

  // Returns the row's offset in the file, which has it after Flush.
  uint64_t Append(std::span<const char> row);
  void Flush();

  // Flushes, and gives back the room that no row took.
  void Finish();

 private:
  std::vector<size_t> ShapeWith(size_t rows) const;
  HighFive::DataSet Create(HighFive::File& file, const std::string& name) const;
  void Grow();

  HighFive::DataType type_;
  std::vector<size_t> row_shape_;
  size_t row_bytes_;
  size_t chunk_rows_;
  HighFive::DataSet data_;
  std::vector<uint64_t> chunk_offsets_;
  size_t rows_ = 0;
  std::string unwritten_;  // The last rows.
};

}  // namespace plume

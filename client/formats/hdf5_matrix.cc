#include "client/formats/hdf5_matrix.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace plume {

constexpr size_t kChunkBytes = size_t{1} << 16;

Hdf5Matrix::Hdf5Matrix(HighFive::File& file, const std::string& name, HighFive::DataType type,
                       const std::vector<size_t>& row_shape)
    : type_(std::move(type)),
      row_shape_(row_shape),
      row_bytes_(
          std::reduce(row_shape.begin(), row_shape.end(), type_.getSize(), std::multiplies())),
      chunk_rows_(std::max<size_t>(1, kChunkBytes / row_bytes_)),
      data_(Create(file, name)) {}

std::vector<size_t> Hdf5Matrix::ShapeWith(size_t rows) const {
  std::vector<size_t> shape = row_shape_;
  shape.insert(shape.begin(), rows);
  return shape;
}

// Chunks get their places when the dataset grows, and rows then go straight there.
HighFive::DataSet Hdf5Matrix::Create(HighFive::File& file, const std::string& name) const {
  const std::vector<size_t> chunk = ShapeWith(chunk_rows_);
  HighFive::DataSetCreateProps layout;
  layout.add(HighFive::Chunking(std::vector<hsize_t>(chunk.begin(), chunk.end())));
  layout.add(HighFive::AllocationTime(H5D_ALLOC_TIME_EARLY));
  H5Pset_obj_track_times(layout.getId(), false);
  HighFive::DataSetAccessProps uncached;
  uncached.add(HighFive::Caching(0, 0));
  const HighFive::DataSpace space(ShapeWith(0), ShapeWith(HighFive::DataSpace::UNLIMITED));
  return file.createDataSet(name, space, type_, layout, uncached);
}

// HDF5 finds a chunk's place only by walking over all of them. Growing by a share keeps the total
// linear, and a small one leaves little room unused.
void Hdf5Matrix::Grow() {
  chunk_offsets_.resize(chunk_offsets_.size() + 1 + chunk_offsets_.size() / 64);
  data_.resize(ShapeWith(chunk_offsets_.size() * chunk_rows_));
  const auto note = [](const hsize_t* corner, unsigned /*filters*/, haddr_t offset,
                       hsize_t /*bytes*/, void* self) {
    auto& matrix = *static_cast<Hdf5Matrix*>(self);
    matrix.chunk_offsets_[corner[0] / matrix.chunk_rows_] = offset;
    return H5_ITER_CONT;
  };
  if (H5Dchunk_iter(data_.getId(), H5P_DEFAULT, note, this) < 0) {
    throw HighFive::DataSetException("cannot list the chunks");
  }
}

uint64_t Hdf5Matrix::Append(std::span<const char> row) {
  if (rows_ % chunk_rows_ == 0) Flush();
  if (rows_ == chunk_offsets_.size() * chunk_rows_) Grow();
  unwritten_.append(row.data(), row.size());
  const size_t index = rows_++;
  return chunk_offsets_[index / chunk_rows_] + index % chunk_rows_ * row_bytes_;
}

void Hdf5Matrix::Flush() {
  const size_t count = unwritten_.size() / row_bytes_;
  if (count == 0) return;
  std::vector<size_t> corner(row_shape_.size() + 1);
  corner[0] = rows_ - count;
  data_.select(corner, ShapeWith(count)).write_raw(unwritten_.data(), type_);
  unwritten_.clear();
}

void Hdf5Matrix::Finish() {
  Flush();
  data_.resize(ShapeWith(rows_));
}

}  // namespace plume

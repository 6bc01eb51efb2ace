#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

#include "core/base/matrix_view.h"

namespace plume {

// Uninitialised memory on a cache-line boundary, in huge pages when it is large. Release with free.
void* AllocateAligned(size_t bytes);

// Storage that only grows, so that a workspace stops allocating once it has seen its largest batch.
template <typename T>
class AlignedBuffer {
 public:
  // Returns room for `count` elements. Growing discards the contents.
  T* Reserve(size_t count) {
    if (count > capacity_) {
      data_.reset();
      data_.reset(static_cast<T*>(AllocateAligned(count * sizeof(T))));
      capacity_ = count;
    }
    return data_.get();
  }

  // Rows are an odd number of cache lines apart, so that a column spreads over all cache sets.
  RowMajorView<T> ReserveMatrix(size_t rows, size_t columns) {
    constexpr size_t kLine = 64 / sizeof(T);
    const size_t stride = (DivideUp(columns, kLine) | 1U) * kLine;
    return {Reserve(rows * stride), rows, columns, stride};
  }

  T* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };

  std::unique_ptr<T, Free> data_;
  size_t capacity_ = 0;
};

}  // namespace plume

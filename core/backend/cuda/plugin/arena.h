#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/backend/cuda/plugin/interface.h"
#include "core/backend/cuda/plugin/kernels/tables.h"

namespace plume::cuda {

// Hands out one batch's buffers from a stream's memory: results from its end, so that they leave in
// one piece, and all else from its start. It goes on counting when it is full, and touches nothing
// until Upload, so a batch can be planned to learn its size.
class Arena {
 public:
  explicit Arena(std::span<std::byte> memory = {})
      : start_(reinterpret_cast<uintptr_t>(memory.data())), size_(memory.size()) {}

  size_t bytes_used() const { return scratch_bytes_ + result_bytes_; }
  bool overflowed() const { return bytes_used() > size_; }

  template <typename T>
  T* Scratch(size_t count) {
    return static_cast<T*>(TakeScratch(count * sizeof(T)));
  }

  // A buffer that will hold these values.
  template <typename T>
  List<const T> Table(const std::vector<T>& values) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    T* const table = Scratch<T>(values.size());
    if (!values.empty()) tables_.push_back({table, {bytes.begin(), bytes.end()}});
    return {table, static_cast<int>(values.size())};
  }

  template <typename T>
  T* Results(size_t count) {
    return static_cast<T*>(TakeResults(count * sizeof(T)));
  }

  // Notes that these values among the results are that part of an input's.
  template <typename T>
  T* Deliver(size_t input, Part part, T* values, size_t rows, size_t columns) {
    deliveries_.push_back({input, part, rows, columns, reinterpret_cast<uintptr_t>(values),
                           rows * columns * sizeof(T)});
    return values;
  }

  template <typename T>
  T* Result(size_t input, Part part, size_t rows, size_t columns) {
    return Deliver(input, part, Results<T>(rows * columns), rows, columns);
  }

  void Upload(cudaStream_t stream) const;

  // Waits for the stream, and takes the results through pinned memory to their places.
  void Download(const Place& place, std::span<std::byte> pinned, cudaStream_t stream) const;

 private:
  struct Filled {
    void* table;
    std::vector<std::byte> bytes;
  };

  struct Delivery {
    size_t input;
    Part part;
    size_t rows;
    size_t columns;
    uintptr_t address;
    size_t bytes;
  };

  void* TakeScratch(size_t bytes);
  void* TakeResults(size_t bytes);

  uintptr_t start_;
  size_t size_;
  size_t scratch_bytes_ = 0;
  size_t result_bytes_ = 0;
  std::vector<std::span<const std::byte>> buffers_;  // For AddressSanitizer.
  std::vector<Filled> tables_;
  std::vector<Delivery> deliveries_;
};

}  // namespace plume::cuda

#include "core/backend/cuda/plugin/arena.h"

#include <algorithm>
#include <cstring>

#include "core/backend/cuda/plugin/failure.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace plume::cuda {
namespace {

// Aligned as cuBLASLt expects, and with a gap in which a sanitizer sees an overrun.
size_t Padded(size_t bytes) { return (bytes / 256 + 1) * 256; }

std::byte* At(uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

void* Arena::TakeScratch(size_t bytes) {
  std::byte* const buffer = At(start_ + scratch_bytes_);
  scratch_bytes_ += Padded(bytes);
  buffers_.emplace_back(buffer, bytes);
  return buffer;
}

void* Arena::TakeResults(size_t bytes) {
  result_bytes_ += Padded(bytes);
  std::byte* const buffer = At(start_ + size_ - result_bytes_);
  buffers_.emplace_back(buffer, bytes);
  return buffer;
}

void Arena::Upload(cudaStream_t stream) const {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(At(start_), size_);
  for (const auto& buffer : buffers_) ASAN_UNPOISON_MEMORY_REGION(buffer.data(), buffer.size());
#endif
  for (const auto& [table, bytes] : tables_) {
    Check(cudaMemcpyAsync(table, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream),
          "sending a batch");
  }
}

void Arena::Download(const Place& place, std::span<std::byte> pinned, cudaStream_t stream) const {
  std::vector<std::byte*> places(deliveries_.size());
  std::ranges::transform(deliveries_, places.begin(), [&](const Delivery& d) {
    return static_cast<std::byte*>(place(d.input, d.part, d.rows, d.columns));
  });
  const uintptr_t end = start_ + size_;
  for (uintptr_t first = end - result_bytes_; first < end; first += pinned.size()) {
    const uintptr_t last = std::min(end, first + pinned.size());
    Check(cudaMemcpyAsync(pinned.data(), At(first), last - first, cudaMemcpyDeviceToHost, stream),
          "fetching results");
    Check(cudaStreamSynchronize(stream), "computing a batch");
    for (size_t i = 0; i < places.size(); ++i) {
      const Delivery& d = deliveries_[i];
      const uintptr_t from = std::max(first, d.address);
      const uintptr_t to = std::min(last, d.address + d.bytes);
      if (from < to) std::memcpy(places[i] + (from - d.address), &pinned[from - first], to - from);
    }
  }
}

}  // namespace plume::cuda

#include "core/base/aligned_buffer.h"

#include <sys/mman.h>

#include "absl/log/check.h"

namespace plume {

void* AllocateAligned(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kHugePage = size_t{2} << 20;
  const bool huge = bytes >= kHugePage;
  void* data = nullptr;
  CHECK_EQ(posix_memalign(&data, huge ? kHugePage : kCacheLine, bytes), 0)
      << "out of memory allocating " << bytes << " bytes";
  // Whole pages only: a huge page under the tail would be mostly waste. Refusal is harmless.
  if (huge) madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return data;
}

}  // namespace plume

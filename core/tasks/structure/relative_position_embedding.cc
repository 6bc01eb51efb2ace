#include "core/tasks/structure/relative_position_embedding.h"

#include <algorithm>

#include "core/base/status.h"

namespace plume {

size_t RelativePositionRow(int64_t query, int64_t key) {
  int64_t offset = 0;
  if (__builtin_sub_overflow(key, query, &offset)) offset = key > query ? INT64_MAX : INT64_MIN;
  return std::clamp(offset, -kMaxRelativePosition, kMaxRelativePosition) + kMaxRelativePosition + 1;
}

template <typename Real>
absl::StatusOr<Tensor<Real, 3>> RelativePositionEmbedding(TensorView<int64_t, 1> query,
                                                          TensorView<int64_t, 2> key,
                                                          TensorView<Real, 2> table) {
  if (table.shape[0] != kRelativePositionRows) {
    return InvalidArgument("the table has ", table.shape[0], " rows but needs ",
                           kRelativePositionRows, ": one of padding, then the offsets -32 to 32");
  }
  if (query.shape[0] != key.shape[0]) {
    return InvalidArgument("there are ", query.shape[0], " queries but ", key.shape[0],
                           " rows of keys");
  }
  Tensor<Real, 3> embeddings = {{key.shape[0], key.shape[1], table.shape[1]}};
  for (size_t n = 0; n < key.shape[0]; ++n) {
    for (size_t k = 0; k < key.shape[1]; ++k) {
      const size_t row = RelativePositionRow(query(n), key(n, k));
      for (size_t d = 0; d < table.shape[1]; ++d) embeddings(n, k, d) = table(row, d);
    }
  }
  return embeddings;
}

template absl::StatusOr<Tensor<float, 3>> RelativePositionEmbedding(TensorView<int64_t, 1>,
                                                                    TensorView<int64_t, 2>,
                                                                    TensorView<float, 2>);
template absl::StatusOr<Tensor<double, 3>> RelativePositionEmbedding(TensorView<int64_t, 1>,
                                                                     TensorView<int64_t, 2>,
                                                                     TensorView<double, 2>);

}  // namespace plume

#include "server/grpc/parts.h"

#include <algorithm>
#include <utility>

#include "core/base/matrix_view.h"
#include "core/base/status.h"

namespace plume {

// Leaves room below 4 MiB for the residues of the longest sequence that a server can be set to
// take.
constexpr size_t kPartBytes = size_t{1} << 20;

absl::Status SendInParts(v1::Result result, absl::FunctionRef<absl::Status(v1::Result)> send) {
  if (result.ByteSizeLong() <= kPartBytes) return send(std::move(result));
  auto annotations = std::exchange(*result.mutable_annotations(), {});
  auto scores = std::exchange(*result.mutable_variant_scores(), {});
  auto tensors = std::exchange(*result.mutable_tensors(), {});
  const uint32_t index = result.index();
  size_t room = kPartBytes;
  const auto make_room = [&] {
    if (room > 0) return absl::OkStatus();
    room = kPartBytes;
    result.set_more(true);
    absl::Status status = send(std::exchange(result, {}));
    result.set_index(index);
    return status;
  };
  const auto send_list = [&](auto& items, const auto& field) {
    for (auto& item : items) {
      PLUME_RETURN_IF_ERROR(make_room());
      room -= std::min(room, RoundUp(item.ByteSizeLong() + 1, sizeof(double)));
      field()->Add(std::move(item));
    }
    return absl::OkStatus();
  };
  PLUME_RETURN_IF_ERROR(send_list(annotations, [&] { return result.mutable_annotations(); }));
  PLUME_RETURN_IF_ERROR(send_list(scores, [&] { return result.mutable_variant_scores(); }));
  for (v1::Tensor& tensor : tensors) {
    const std::string data = std::exchange(*tensor.mutable_data(), {});
    std::string_view left = data;
    do {
      PLUME_RETURN_IF_ERROR(make_room());
      const size_t bytes = std::min(room, left.size());
      v1::Tensor& piece = *result.add_tensors() = tensor;
      piece.set_data(left.substr(0, bytes));
      left.remove_prefix(bytes);
      room -= std::min(room, RoundUp(bytes, sizeof(double)));  // Never splits an element.
    } while (!left.empty());
  }
  return send(std::move(result));
}

}  // namespace plume

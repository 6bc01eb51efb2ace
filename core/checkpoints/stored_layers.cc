#include "core/checkpoints/stored_layers.h"

#include <Eigen/Core>
#include <cstdint>
#include <cstring>

#include "core/base/status.h"

namespace plume {
namespace {

template <typename Stored>
std::string Widened(std::string_view bytes) {
  const size_t count = bytes.size() / sizeof(Stored);
  std::string floats(count * sizeof(float), '\0');
  for (size_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(static_cast<void*>(&stored), &bytes[i * sizeof(Stored)], sizeof(Stored));
    const auto value = static_cast<float>(stored);
    std::memcpy(&floats[i * sizeof(float)], &value, sizeof(float));
  }
  return floats;
}

}  // namespace

absl::StatusOr<std::span<const float>> ReadFloats(const WeightFiles& files, const std::string& name,
                                                  std::string& buffer) {
  const LazyTensor& tensor = files.tensors.at(name);
  absl::StatusOr<std::string_view> bytes = tensor.read(buffer);
  PLUME_RETURN_IF_ERROR(At("tensor '" + name + "'", bytes.status()));
  if (tensor.dtype == "F16") {
    bytes = buffer = Widened<Eigen::half>(*bytes);
  } else if (tensor.dtype == "BF16") {
    bytes = buffer = Widened<Eigen::bfloat16>(*bytes);
  } else if (reinterpret_cast<uintptr_t>(bytes->data()) % alignof(float) != 0) {
    bytes = buffer = std::string(*bytes);  // Early safetensors writers did not pad the header.
  }
  return std::span(reinterpret_cast<const float*>(bytes->data()), bytes->size() / sizeof(float));
}

absl::Status StoredLinear::Read(
    absl::FunctionRef<void(std::span<const ConstMatrixView>)> use) const {
  std::vector<std::string> buffers(parts.size());
  std::vector<Eigen::ArrayXf> scaled(parts.size());
  std::vector<ConstMatrixView> views;
  for (size_t i = 0; i < parts.size(); ++i) {
    PLUME_ASSIGN_OR_RETURN(const std::span<const float> values,
                           ReadFloats(*files, parts[i], buffers[i]));
    if (scale != 1) scaled[i] = scale * Eigen::ArrayXf::Map(values.data(), values.size());
    const std::vector<size_t>& shape = files->tensors.at(parts[i]).shape;
    views.push_back({scale != 1 ? scaled[i].data() : values.data(), shape[0], shape[1]});
  }
  use(views);
  files->ReleasePages();
  return absl::OkStatus();
}

}  // namespace plume

#include "core/checkpoints/weight_reader.h"

#include <cstdint>
#include <cstring>

#include <Eigen/Core>
#include <algorithm>
#include "absl/strings/str_join.h"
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

const LazyTensor* WeightReader::Find(const std::string& name) {
  if (!Has(name)) status_.Update(InvalidArgument("tensor '", name, "' is missing"));
  return ok() ? &files_.tensors.at(name) : nullptr;
}

size_t WeightReader::Length(const std::string& name, size_t axis) {
  const LazyTensor* tensor = Find(name);
  if (tensor == nullptr) return 0;
  if (axis < tensor->shape.size() && std::ranges::count(tensor->shape, 0) == 0) {
    return tensor->shape[axis];
  }
  status_ = InvalidArgument("tensor '", name, "' is empty, or lacks axis ", axis);
  return 0;
}

std::span<const float> WeightReader::Floats(const std::string& name,
                                            const std::vector<size_t>& shape) {
  const LazyTensor* tensor = Find(name);
  if (tensor == nullptr) return {};
  const std::string& type = tensor->dtype;
  if ((type != "F32" && type != "F16" && type != "BF16") || tensor->shape != shape) {
    status_ = InvalidArgument("tensor '", name, "' is ", type, " [",
                              absl::StrJoin(tensor->shape, ", "), "], but the model needs [",
                              absl::StrJoin(shape, ", "), "] in F32, F16 or BF16");
    return {};
  }
  read_.insert(name);
  std::string& copy = copies_.emplace_back();
  absl::StatusOr<std::string_view> bytes = tensor->read(copy);
  status_ = At("tensor '" + name + "'", bytes.status());
  if (!bytes.ok()) return {};
  if (type == "F16") {
    bytes = copy = Widened<Eigen::half>(*bytes);
  } else if (type == "BF16") {
    bytes = copy = Widened<Eigen::bfloat16>(*bytes);
  } else if (reinterpret_cast<uintptr_t>(bytes->data()) % alignof(float) != 0) {
    bytes = copy = std::string(*bytes);  // Early safetensors writers did not pad the header.
  }
  return {reinterpret_cast<const float*>(bytes->data()), bytes->size() / sizeof(float)};
}

std::vector<float> WeightReader::ReadValues(const std::string& name,
                                            const std::vector<size_t>& shape) {
  const std::span<const float> values = Floats(name, shape);
  return {values.begin(), values.end()};
}

LayerNorm WeightReader::ReadLayerNorm(const std::string& prefix, size_t width, float epsilon) {
  const auto read = [&](const char* name, const char* older_name) {
    return ReadValues(prefix + (Has(prefix + older_name) ? older_name : name), {width});
  };
  return {.gamma = read(".weight", ".gamma"), .beta = read(".bias", ".beta"), .epsilon = epsilon};
}

Linear WeightReader::ReadLinear(const std::vector<std::string>& prefixes, size_t outputs,
                                size_t inputs, Precision precision) {
  std::vector<ConstMatrixView> parts;
  std::vector<float> biases;
  for (const std::string& prefix : prefixes) {
    parts.push_back({Floats(prefix + ".weight", {outputs, inputs}).data(), outputs, inputs});
    const std::vector<float> bias = ReadValues(prefix + ".bias", {outputs});
    biases.insert(biases.end(), bias.begin(), bias.end());
  }
  return Pack(parts, biases, precision);
}

Linear WeightReader::ReadUnbiased(const std::vector<std::string>& names, size_t outputs,
                                  size_t inputs, float scale, Precision precision) {
  std::deque<Eigen::ArrayXf> scaled;
  std::vector<ConstMatrixView> parts;
  for (const std::string& name : names) {
    const std::span<const float> values = Floats(name, {outputs, inputs});
    if (scale != 1) scaled.emplace_back(scale * Eigen::ArrayXf::Map(values.data(), values.size()));
    parts.push_back({scale != 1 ? scaled.back().data() : values.data(), outputs, inputs});
  }
  return Pack(parts, std::vector<float>(ok() ? names.size() * outputs : 0), precision);
}

Linear WeightReader::ReadLinear(const std::string& weight, const std::string& bias, size_t outputs,
                                size_t inputs) {
  const ConstMatrixView matrix = {Floats(weight, {outputs, inputs}).data(), outputs, inputs};
  return Pack({matrix}, ReadValues(bias, {outputs}));
}

Linear WeightReader::Pack(const std::vector<ConstMatrixView>& parts, const std::vector<float>& bias,
                          Precision precision) {
  if (!ok()) return {};
  Linear layer(parts, bias, pool_, precision);
  copies_.clear();
  for (const MappedFile& mapping : files_.mappings) mapping.ReleasePages();
  return layer;
}

absl::Status WeightReader::Finish(absl::FunctionRef<bool(std::string_view name)> may_skip) const {
  PLUME_RETURN_IF_ERROR(status_);
  for (const auto& [name, tensor] : files_.tensors) {
    if (!read_.contains(name) && !may_skip(name)) {
      return InvalidArgument("tensor '", name, "' has no place in this model");
    }
  }
  return absl::OkStatus();
}

}  // namespace plume

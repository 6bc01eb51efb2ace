#include "core/checkpoints/weight_reader.h"

#include <cstdint>
#include <cstring>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace plume {

const float* WeightReader::Find(const std::string& name, const std::vector<size_t>& shape) {
  if (!ok()) return nullptr;
  const auto found = file_.tensors.find(name);
  if (found == file_.tensors.end()) {
    status_ = InvalidArgument("tensor '", name, "' is missing");
    return nullptr;
  }
  const StoredTensor& tensor = found->second;
  if (tensor.dtype != "F32" || tensor.shape != shape) {
    status_ = InvalidArgument("tensor '", name, "' is ", tensor.dtype, " [",
                              absl::StrJoin(tensor.shape, ", "), "], but the model needs F32 [",
                              absl::StrJoin(shape, ", "), "]");
    return nullptr;
  }
  read_.insert(name);
  if (reinterpret_cast<uintptr_t>(tensor.bytes.data()) % alignof(float) == 0) {
    return reinterpret_cast<const float*>(tensor.bytes.data());
  }
  // Early safetensors writers did not pad the header.
  std::vector<float>& copy = realigned_.emplace_back(tensor.bytes.size() / sizeof(float));
  std::memcpy(copy.data(), tensor.bytes.data(), tensor.bytes.size());
  return copy.data();
}

std::vector<float> WeightReader::ReadValues(const std::string& name,
                                            const std::vector<size_t>& shape) {
  const float* values = Find(name, shape);
  if (values == nullptr) return {};
  const size_t count = file_.tensors.at(name).bytes.size() / sizeof(float);
  return {values, values + count};
}

LayerNorm WeightReader::ReadLayerNorm(const std::string& prefix, size_t width, float epsilon) {
  const auto read = [&](const char* name, const char* older_name) {
    return ReadValues(prefix + (Has(prefix + older_name) ? older_name : name), {width});
  };
  return {.gamma = read(".weight", ".gamma"), .beta = read(".bias", ".beta"), .epsilon = epsilon};
}

Linear WeightReader::ReadLinear(const std::vector<std::string>& prefixes, size_t outputs,
                                size_t inputs) {
  std::vector<ConstMatrixView> parts;
  std::vector<float> biases;
  for (const std::string& prefix : prefixes) {
    parts.push_back({Find(prefix + ".weight", {outputs, inputs}), outputs, inputs});
    const std::vector<float> bias = ReadValues(prefix + ".bias", {outputs});
    biases.insert(biases.end(), bias.begin(), bias.end());
  }
  return Pack(parts, biases);
}

Linear WeightReader::ReadLinear(const std::string& weight, const std::string& bias, size_t outputs,
                                size_t inputs) {
  const ConstMatrixView matrix = {Find(weight, {outputs, inputs}), outputs, inputs};
  return Pack({matrix}, ReadValues(bias, {outputs}));
}

Linear WeightReader::Pack(const std::vector<ConstMatrixView>& parts,
                          const std::vector<float>& bias) {
  if (!ok()) return {};
  Linear layer(parts, bias, pool_);
  realigned_.clear();
  file_.mapping.ReleasePages();
  return layer;
}

absl::Status WeightReader::Finish(absl::FunctionRef<bool(std::string_view name)> may_skip) const {
  PLUME_RETURN_IF_ERROR(status_);
  for (const auto& [name, tensor] : file_.tensors) {
    if (!read_.contains(name) && !may_skip(name)) {
      return InvalidArgument("tensor '", name, "' has no place in the model of config.json");
    }
  }
  return absl::OkStatus();
}

}  // namespace plume

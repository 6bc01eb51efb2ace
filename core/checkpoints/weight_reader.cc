#include "core/checkpoints/weight_reader.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

// For a model that was saved as a part of another.
std::string PrefixHint(std::string_view name, const LazyTensors& tensors) {
  const std::string_view inner = absl::StripPrefix(name, "esm.");
  for (const auto& [other, tensor] : tensors) {
    if (!other.ends_with(inner)) continue;
    return absl::StrCat("; save the model without the prefix '",
                        absl::StripSuffix(absl::StripSuffix(other, inner), "esm."),
                        "' that it has in '", other, "'");
  }
  return "";
}

}  // namespace

const LazyTensor* WeightReader::Find(const std::string& name) {
  if (ok() && !Has(name)) {
    status_ = InvalidArgument("tensor '", name, "' is missing",
                              claimed_.empty() ? PrefixHint(name, files_.tensors) : "");
  }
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

void WeightReader::Claim(const std::string& name, const std::vector<size_t>& shape) {
  const LazyTensor* tensor = Find(name);
  if (tensor == nullptr) return;
  const std::string& type = tensor->dtype;
  if ((type != "F32" && type != "F16" && type != "BF16") || tensor->shape != shape) {
    status_ = InvalidArgument("tensor '", name, "' is ", type, " [",
                              absl::StrJoin(tensor->shape, ", "), "], but the model needs [",
                              absl::StrJoin(shape, ", "), "] in F32, F16 or BF16");
  }
  claimed_.insert(name);
}

std::vector<float> WeightReader::ReadValues(const std::string& name,
                                            const std::vector<size_t>& shape) {
  Claim(name, shape);
  if (!ok()) return {};
  std::string buffer;
  const absl::StatusOr<std::span<const float>> read = ReadFloats(files_, name, buffer);
  status_ = read.status();
  if (!ok()) return {};
  std::vector<float> values(read->begin(), read->end());
  files_.ReleasePages();  // The kernel maps far more than was touched.
  return values;
}

StoredNorm WeightReader::ReadLayerNorm(const std::string& prefix, size_t width, float epsilon) {
  const auto read = [&](const char* name, const char* older_name) {
    return ReadValues(prefix + (Has(prefix + older_name) ? older_name : name), {width});
  };
  return {.gamma = read(".weight", ".gamma"), .beta = read(".bias", ".beta"), .epsilon = epsilon};
}

StoredLinear WeightReader::ReadLinear(const std::vector<std::string>& prefixes, size_t outputs,
                                      size_t inputs) {
  StoredLinear layer = {&files_};
  for (const std::string& prefix : prefixes) {
    Claim(layer.parts.emplace_back(prefix + ".weight"), {outputs, inputs});
    const std::vector<float> bias = ReadValues(prefix + ".bias", {outputs});
    layer.bias.insert(layer.bias.end(), bias.begin(), bias.end());
  }
  return layer;
}

StoredLinear WeightReader::ReadUnbiased(const std::vector<std::string>& names, size_t outputs,
                                        size_t inputs, float scale) {
  for (const std::string& name : names) Claim(name, {outputs, inputs});
  return {&files_, names, std::vector<float>(ok() ? names.size() * outputs : 0), scale};
}

StoredLinear WeightReader::ReadLinear(const std::string& weight, const std::string& bias,
                                      size_t outputs, size_t inputs) {
  Claim(weight, {outputs, inputs});
  return {&files_, {weight}, ReadValues(bias, {outputs})};
}

absl::Status WeightReader::Finish(absl::FunctionRef<bool(std::string_view name)> may_skip) const {
  PLUME_RETURN_IF_ERROR(status_);
  for (const auto& [name, tensor] : files_.tensors) {
    if (!claimed_.contains(name) && !may_skip(name)) {
      return InvalidArgument("tensor '", name, "' has no place in this model");
    }
  }
  return absl::OkStatus();
}

}  // namespace plume
